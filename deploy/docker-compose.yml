# In this folder: docker-compose up --scale gateway=3
# It keeps to what both Compose 1.29 and Compose 2 understand. docs/deployment.md explains it.

x-build: &build
  context: ..
  dockerfile: deploy/Dockerfile
  args:
    BASE: ${BASE:-debian:bookworm-slim}

x-container: &container
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 2s
  timeout: 2s
  retries: 3
  start_period: 30s

x-environment: &environment
  TYR_CLUSTER__REDIS: redis://redis:6379
  TYR_ADMIN__TOKENS_FILE: /var/lib/tyr/admin.tokens
  TYR_CLUSTER__STORE: ${STORE:-}

x-tyr: &tyr
  <<: *container
  image: ${IMAGE:-tyr}
  init: true # as process 1, a service could not end itself by a signal after a fault
  environment: *environment
  volumes: ["secret:/var/lib/tyr"] # the first service to start makes the cluster's secret there
  stop_grace_period: 20s # cluster.drain_ms, and some to spare

services:
  redis:
    <<: *container
    image: tyr-redis
    build: {<<: *build, target: redis}
    command: >
      --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction --protected-mode no
    volumes: ["redis:/var/lib/redis"]
    stop_grace_period: 20s
    healthcheck: {<<: *health, test: "redis-cli ping | grep -qx PONG"}

  # STORE=postgres://tyr@postgres/tyr docker-compose --profile postgres up
  postgres:
    <<: *container
    profiles: [postgres]
    image: tyr-postgres
    build: {<<: *build, target: postgres}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256m
    # No service can depend on one of a profile, so all are stopped at once. On this signal it serves the worlds until
    # they have saved and left.
    stop_signal: SIGTERM
    stop_grace_period: 60s
    healthcheck: {<<: *health, test: [CMD, pg_isready, --quiet]}

  login:
    <<: *tyr
    build: {<<: *build, target: tyr}
    command: [tyr-login]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck: {<<: *health, test: [CMD, admin-get, "7011", /readyz]}

  world:
    <<: *tyr
    command: [tyr-world]
    depends_on:
      redis: {condition: service_healthy}
      login: {condition: service_started} # which builds the image
    healthcheck: {<<: *health, test: [CMD, admin-get, "7021", /readyz]}

  gateway:
    <<: *tyr
    command: [sh, -c, "tyr certificate --dir /var/lib/tyr && exec tyr-gateway"]
    environment:
      <<: *environment
      # Its ports are not published, so only the stack's own network reaches them.
      TYR_GATEWAY__PROXIES: "[0.0.0.0/0]"
      # Self-signed. docs/deployment.md has the set-up for production.
      TYR_GATEWAY__CERTIFICATE_FILE: /var/lib/tyr/development.crt
      TYR_GATEWAY__KEY_FILE: /var/lib/tyr/development.key
    depends_on:
      login: {condition: service_healthy}
      world: {condition: service_healthy}
    healthcheck: {<<: *health, test: [CMD, admin-get, "7004", /readyz]}

  proxy:
    <<: *container
    image: tyr-proxy
    build: {<<: *build, target: proxy}
    ports: ["${PUBLISH:-7000}:7000", "${PUBLISH_TLS:-7001}:7001", "${PUBLISH_WEB:-7002}:7002"]
    depends_on:
      gateway: {condition: service_started}
    healthcheck: {<<: *health, test: [CMD, admin-get, "7004", /readyz]}

  prometheus:
    <<: *container
    profiles: [monitoring]
    image: tyr-prometheus
    build: {<<: *build, target: prometheus}
    ports: ["${PUBLISH_PROMETHEUS:-127.0.0.1:9090}:9090"]
    volumes: ["prometheus:/var/lib/prometheus"]
    healthcheck: {<<: *health, test: [CMD, admin-get, "9090", /-/ready]}

  # It has no account: whoever reaches its port can look, and change nothing.
  grafana:
    <<: *container
    profiles: [monitoring]
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.3.3}
    ports: ["${PUBLISH_GRAFANA:-127.0.0.1:3000}:3000"]
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tyr.json
    volumes:
      - grafana:/var/lib/grafana
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/tyr.json:ro
      - ./monitoring/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/tyr.yml:ro
      - ./monitoring/grafana-sources.yml:/etc/grafana/provisioning/datasources/tyr.yml:ro
    tmpfs: [/tmp]
    depends_on: [prometheus]
    healthcheck: {<<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]}

volumes:
  grafana:
  prometheus:
  postgres:
  redis:
  secret:
