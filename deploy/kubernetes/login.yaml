apiVersion: apps/v1
kind: Deployment
metadata:
  name: login
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0} # a successor is ready before one drains
  selector:
    matchLabels: {app: tyr, service: login}
  template:
    metadata:
      labels: {app: tyr, service: login}
    spec:
      volumes: []
      containers:
        - name: login
          command: [tyr-login]
          env: []
          volumeMounts: []
          ports:
            - {name: link, containerPort: 7010}
            - {name: admin, containerPort: 7011}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: login
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tyr, service: login}
