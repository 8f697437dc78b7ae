global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: placegraph
    dns_sd_configs:
      - {names: [worker, refresher], type: A, port: 9464}  # one address for each replica
  - job_name: triton
    static_configs:
      - targets: ["triton:8002"]
