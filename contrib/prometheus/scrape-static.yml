# For tasktally on a known port: --listen 0.0.0.0:9102, or the Nomad job with -var port=9102.
# Merge it into your prometheus.yml.
rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: tasktally
    scrape_interval: 15s
    # List every machine that may run a copy. Those that run none set off no alert.
    static_configs:
      - targets: ["client-1.example.com:9102", "client-2.example.com:9102"]
