# docs/operations.md says what to do for each. The jobs must be named gateway, login and world.
groups:
  - name: tyr
    rules:
      - alert: TyrServiceMissing
        expr: >-
          label_replace(absent(tyr_ready{job="gateway"} == 1), "job", "gateway", "", "")
          or label_replace(absent(tyr_ready{job="login"} == 1), "job", "login", "", "")
          or label_replace(absent(tyr_ready{job="world"} == 1), "job", "world", "", "")
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No {{ $labels.job }} is ready."}

      - alert: TyrProcessDown
        expr: up{job=~"gateway|login|world"} == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: TyrProcessNotReady
        expr: tyr_ready == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is not ready."}

      - alert: TyrRepeatedFailovers
        expr: max(increase(tyr_gateway_failovers_total[15m])) >= 3
        labels: {severity: page}
        annotations: {summary: "Logins or worlds keep dying."}

      - alert: TyrCannotSave
        expr: tyr_commit_stalled_threads > 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot save, and refuses durable requests."}

      - alert: TyrSlowCommits
        expr: histogram_quantile(0.99, rate(tyr_commit_seconds_bucket[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The commits of {{ $labels.instance }} are slow."}

      - alert: TyrTicksOverrun
        expr: rate(tyr_tick_overruns_total[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} leaves out ticks."}

      - alert: TyrLoopLags
        expr: histogram_quantile(0.9, rate(tyr_loop_lag_seconds_bucket[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A thread of {{ $labels.instance }} is overloaded."}

      - alert: TyrModuleFails
        expr: increase(tyr_failed_checks_total[10m]) > 0 or increase(tyr_refusals_total{reason="faults"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A module fails in {{ $labels.instance }}."}

      - alert: TyrAtCapacity
        expr: >-
          rate(tyr_refusals_total{reason=~"connections|descriptors|queued_jobs|link_queue_bytes|service_away"}[5m]) > 0.1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} turns players away: {{ $labels.reason }}."}

      - alert: TyrPlayersQueue
        expr: sum(tyr_gateway_queued_players) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The login queue has not been empty for ten minutes: {{ $value }} wait."}

      - alert: TyrQueueFull
        expr: sum(rate(tyr_refusals_total{reason="queue_length"}[5m])) > 0.1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The login queue is full, and turns players away."}

      - alert: TyrLogLosesLines
        expr: >-
          increase(tyr_refusals_total{reason="log_queue_bytes"}[10m]) > 0
          or increase(tyr_log_write_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The log of {{ $labels.instance }} loses lines."}

      - alert: TyrAdminTokenGuessed
        expr: increase(tyr_refusals_total{reason="admin_token"}[10m]) > 20
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} gets admin requests without a valid token."}

      - alert: TyrCertificateExpires
        expr: (tyr_gateway_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        labels: {severity: warning}
        annotations: {summary: "The certificate of {{ $labels.instance }} expires within two weeks."}
