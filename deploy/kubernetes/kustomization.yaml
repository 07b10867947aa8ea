# docs/kubernetes.md says how to use it.
resources: [redis.yaml, login.yaml, world.yaml, gateway.yaml, network.yaml]

patches:
  - {path: process.yaml, target: {kind: Deployment}}

configMapGenerator:
  - name: tyr
    literals:
      - TYR_CLUSTER__REDIS=redis://redis:6379?password_file=/etc/tyr/secrets/redis-password
      - TYR_CLUSTER__SECRET_FILE=/etc/tyr/secrets/cluster
      - TYR_ADMIN__TOKENS_FILE=/etc/tyr/secrets/admin-tokens
      - TYR_LOG__JSON=true
      # IPv6 and IPv4. Where the kernel has no IPv6 at all, leave these out.
      - "TYR_PROCESS__HOST=::"
      - "TYR_GATEWAY__HOST=::"
