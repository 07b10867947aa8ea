apiVersion: 1
providers:
  - name: tyr
    type: file
    options: {path: /etc/grafana/dashboards}
