# For the compose stack, where a service's name resolves to each of its containers.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gateway
    dns_sd_configs: [{names: [gateway], type: A, port: 7004, refresh_interval: 5s}]
  - job_name: login
    dns_sd_configs: [{names: [login], type: A, port: 7011, refresh_interval: 5s}]
  - job_name: world
    dns_sd_configs: [{names: [world], type: A, port: 7021, refresh_interval: 5s}]
