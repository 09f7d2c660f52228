global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [/etc/prometheus/phishd.rules.yml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]
scrape_configs:
  - job_name: phishd
    static_configs: [{targets: ["phishd:9897"]}]
