global:
  scrape_interval: 10s
  evaluation_interval: 10s
  external_labels:
    # Where carers open the console. Notifications link to it.
    console: http://127.0.0.1:8000

rule_files: [care.rules.yml, operations.rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: clan
    authorization:
      credentials_file: /run/secrets/prometheus.token
    dns_sd_configs:
      - {names: [clan-workers], type: A, port: 8000, refresh_interval: 10s}

  - job_name: alertmanager
    static_configs:
      - targets: ["alertmanager:9093"]
