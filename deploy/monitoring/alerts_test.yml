# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a restart and ordinary refusals raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="gateway", instance="g"}', values: 1x20}
      - {series: 'up{job="login", instance="l"}', values: 1x14 0 1x4}
      - {series: 'tyr_ready{job="gateway", instance="g"}', values: 1x20}
      - {series: 'tyr_ready{job="login", instance="l"}', values: 1x20}
      - {series: 'tyr_ready{job="world", instance="w"}', values: 1x14 0 1x4}
      - {series: 'tyr_gateway_failovers_total{job="gateway", instance="g"}', values: 0x9 1x10}
      - {series: 'tyr_commit_stalled_threads{job="world", instance="w"}', values: 0x14 2 0x4}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="0.05"}', values: 0+600x20}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="1"}', values: 0+600x20}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="+Inf"}', values: 0+600x20}
      - {series: 'tyr_tick_overruns_total{job="world", instance="w"}', values: 0+1x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="0.05"}', values: 0+600x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="1"}', values: 0+600x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="+Inf"}', values: 0+600x20}
      - {series: 'tyr_failed_checks_total{job="world", instance="w"}', values: 1x20}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="silence_ms"}', values: 0+600x20}
      - {series: 'tyr_log_write_failures_total{job="world", instance="w"}', values: 0x20}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="admin_token"}', values: 0+1x20}
      - {series: 'tyr_gateway_queued_players{job="gateway", instance="g"}', values: 0x4 30x7 0x7}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="queue_length"}', values: 0x9 5x10}
      - {series: 'tyr_gateway_certificate_expiry_timestamp_seconds{job="gateway", instance="g"}', values: 0x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="gateway", instance="g"}', values: 1x20}
      - {series: 'up{job="login", instance="l"}', values: 1x9 0x10}
      - {series: 'tyr_ready{job="gateway", instance="g"}', values: 1x20}
      - {series: 'tyr_ready{job="login", instance="l"}', values: 1x20}
      - {series: 'tyr_ready{job="world", instance="w"}', values: 1x9 0x10}
      - {series: 'tyr_gateway_failovers_total{job="gateway", instance="g"}', values: 0x9 1+1x10}
      - {series: 'tyr_commit_stalled_threads{job="world", instance="w"}', values: 0x9 2x10}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="0.05"}', values: 0x20}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="1"}', values: 0+600x20}
      - {series: 'tyr_commit_seconds_bucket{job="world", instance="w", le="+Inf"}', values: 0+600x20}
      - {series: 'tyr_tick_overruns_total{job="world", instance="w"}', values: 0+600x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="0.05"}', values: 0x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="1"}', values: 0+600x20}
      - {series: 'tyr_loop_lag_seconds_bucket{job="world", instance="w", le="+Inf"}', values: 0+600x20}
      - {series: 'tyr_failed_checks_total{job="world", instance="w"}', values: 0x9 1x10}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="connections"}', values: 0+600x20}
      - {series: 'tyr_log_write_failures_total{job="world", instance="w"}', values: 0+600x20}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="admin_token"}', values: 0+600x20}
      - {series: 'tyr_gateway_certificate_expiry_timestamp_seconds{job="gateway", instance="g"}', values: 86400x20}
      - {series: 'tyr_gateway_queued_players{job="gateway", instance="g"}', values: 30x7 0x12}
      - {series: 'tyr_gateway_queued_players{job="gateway", instance="h"}', values: 0x7 12x12}
      - {series: 'tyr_refusals_total{job="gateway", instance="g", reason="queue_length"}', values: 0+60x20}
    alert_rule_test:
      - alertname: TyrServiceMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page, job: world}
            exp_annotations: {summary: "No world is ready."}
      - alertname: TyrProcessDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: login, instance: l}
            exp_annotations: {summary: "l does not answer."}
      - alertname: TyrProcessNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "w is not ready."}
      - alertname: TyrRepeatedFailovers
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Logins or worlds keep dying."}
      - alertname: TyrCannotSave
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page, job: world, instance: w}
            exp_annotations: {summary: "w cannot save, and refuses durable requests."}
      - alertname: TyrSlowCommits
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "The commits of w are slow."}
      - alertname: TyrTicksOverrun
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "w leaves out ticks."}
      - alertname: TyrLoopLags
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "A thread of w is overloaded."}
      - alertname: TyrModuleFails
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "A module fails in w."}
      - alertname: TyrAtCapacity
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page, job: gateway, instance: g, reason: connections}
            exp_annotations: {summary: "g turns players away: connections."}
      - alertname: TyrPlayersQueue
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The login queue has not been empty for ten minutes: 12 wait."}
      - alertname: TyrQueueFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "The login queue is full, and turns players away."}
      - alertname: TyrLogLosesLines
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: world, instance: w}
            exp_annotations: {summary: "The log of w loses lines."}
      - alertname: TyrAdminTokenGuessed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: gateway, instance: g, reason: admin_token}
            exp_annotations: {summary: "g gets admin requests without a valid token."}
      - alertname: TyrCertificateExpires
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: gateway, instance: g}
            exp_annotations: {summary: "The certificate of g expires within two weeks."}
