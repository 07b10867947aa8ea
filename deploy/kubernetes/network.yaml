# Links, admin ports and Redis are not encrypted, so only Tyr's own pods reach them, and a namespace named `monitoring`
# the admin ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: inside
spec:
  podSelector: {matchLabels: {app: tyr}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: tyr}}}]
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: admin}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: players
spec:
  podSelector: {matchLabels: {app: tyr, service: gateway}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: tls}, {port: web}]
