apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: tyr, service: gateway}
  template:
    metadata:
      labels: {app: tyr, service: gateway}
    spec:
      containers:
        - name: gateway
          command: [tyr-gateway]
          env:
            - {name: TYR_GATEWAY__CERTIFICATE_FILE, value: /etc/tyr/tls/tls.crt}
            - {name: TYR_GATEWAY__KEY_FILE, value: /etc/tyr/tls/tls.key}
            - {name: TYR_GATEWAY__REQUIRE_ENCRYPTION, value: "true"}
          ports:
            - {name: tls, containerPort: 7001}
            - {name: web, containerPort: 7002}
            - {name: admin, containerPort: 7004}
          lifecycle:
            # The load balancer must have stopped choosing this pod before its players are told to reconnect.
            preStop: {exec: {command: [sleep, "10"]}}
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: tls, mountPath: /etc/tyr/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: tyr-tls, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the players' addresses, which the limits count by
  ipFamilyPolicy: PreferDualStack
  selector: {app: tyr, service: gateway}
  ports:
    - {name: tls, port: 7001, targetPort: tls}
    - {name: web, port: 443, targetPort: web}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50} # the rest is for the players of one that goes
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tyr, service: gateway}
