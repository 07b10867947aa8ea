apiVersion: apps/v1
kind: Deployment
metadata:
  name: world
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0} # a successor is ready before one drains
  selector:
    matchLabels: {app: tyr, service: world}
  template:
    metadata:
      labels: {app: tyr, service: world}
    spec:
      volumes: []
      containers:
        - name: world
          command: [tyr-world]
          env: []
          volumeMounts: []
          ports:
            - {name: link, containerPort: 7020}
            - {name: admin, containerPort: 7021}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: world
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tyr, service: world}
