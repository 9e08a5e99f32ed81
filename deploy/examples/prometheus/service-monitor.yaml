# Does what prometheus.yml does, for the Prometheus Operator.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gnmic-outputs
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      operator.gnmic.dev/service-type: prometheus-output
  endpoints:
    - port: metrics
      interval: 5s
      relabelings:
        - sourceLabels: [__meta_kubernetes_service_annotation_prometheus_io_path]
          targetLabel: __metrics_path__
        - sourceLabels: [__meta_kubernetes_service_annotation_operator_gnmic_dev_timestamped_output]
          targetLabel: timestamped_output
      metricRelabelings:
        - sourceLabels: [timestamped_output]
          regex: (.+)
          targetLabel: instance
        - sourceLabels: [timestamped_output]
          regex: .+
          targetLabel: pod
          replacement: any
        - regex: timestamped_output
          action: labeldrop
