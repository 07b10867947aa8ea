# One Redis, which is also the store. While its pod moves, play goes on and durable requests are refused.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {app: tyr, service: redis}
  template:
    metadata:
      labels: {app: tyr, service: redis}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: redis
          image: tyr-redis
          args: [--include, /etc/tyr/secrets/redis.conf, --appendonly, "yes", --appendfsync, always, --save, "",
                 --maxmemory, 3gb, --maxmemory-policy, noeviction]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec:
              command: [sh, -c, "REDISCLI_AUTH=$(cat /etc/tyr/secrets/redis-password) redis-cli ping | grep -qx PONG"]
            periodSeconds: 2
          lifecycle:
            # A node is drained all at once, and the worlds on it need cluster.drain_ms to save.
            preStop: {exec: {command: [sleep, "15"]}}
          resources:
            requests: {cpu: "1", memory: 6Gi} # a rewrite of its log can need as much again
            limits: {memory: 6Gi}
          securityContext:
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/redis}
            - {name: secrets, mountPath: /etc/tyr/secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: tyr, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: tyr, service: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
