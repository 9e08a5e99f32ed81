# Scrapes every pod behind every Prometheus Output. A Service's own address would answer for one pod only.
scrape_configs:
  - job_name: gnmic
    scrape_interval: 5s
    kubernetes_sd_configs:
      - role: endpoints
    relabel_configs:
      - source_labels: [__meta_kubernetes_service_label_operator_gnmic_dev_service_type, __meta_kubernetes_endpoint_port_name]
        regex: prometheus-output;metrics
        action: keep
      - source_labels: [__meta_kubernetes_service_annotation_prometheus_io_path]
        target_label: __metrics_path__
      - source_labels: [__meta_kubernetes_service_annotation_operator_gnmic_dev_timestamped_output]
        target_label: timestamped_output
    # Samples with timestamps need no pod to tell them apart, so a device that moves keeps its series.
    metric_relabel_configs:
      - source_labels: [timestamped_output]
        regex: (.+)
        target_label: instance
      - regex: timestamped_output
        action: labeldrop
