# What every process of Tyr has, as a patch for each Deployment.
- {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
- {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
# As process 1, a service could not end itself by a signal after a fault.
- {op: add, path: /spec/template/spec/shareProcessNamespace, value: true}
# cluster.drain_ms, a gateway's wait for the load balancer, and some to spare.
- {op: add, path: /spec/template/spec/terminationGracePeriodSeconds, value: 35}
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/topologySpreadConstraints
  value:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: {matchLabels: {app: tyr}}
      matchLabelKeys: [service]
- {op: add, path: /spec/template/spec/containers/0/image, value: tyr}
- {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{configMapRef: {name: tyr}}]}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: TYR_PROCESS__NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: TYR_PROCESS__ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
- op: add
  path: /spec/template/spec/containers/0/readinessProbe
  value: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2}
- op: add
  path: /spec/template/spec/containers/0/livenessProbe
  value: {httpGet: {path: /healthz, port: admin}, periodSeconds: 5, timeoutSeconds: 3, initialDelaySeconds: 30}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: secrets, mountPath: /etc/tyr/secrets, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: secrets, secret: {secretName: tyr, defaultMode: 0440}}
