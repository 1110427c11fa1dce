# Finds tasktally in Nomad's own services with any build of Prometheus, and without a token.
# Merge it into your prometheus.yml. Prometheus must run as a Nomad job in tasktally's namespace,
# with this in its task, and have its prometheus.yml in local/ too:
#
#   template {
#     data        = file("targets.yml.tpl")
#     destination = "local/tasktally-targets.yml"
#     change_mode = "noop"
#   }
rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: tasktally
    scrape_interval: 15s
    file_sd_configs:
      - files: [tasktally-targets.yml]
        refresh_interval: 15s
