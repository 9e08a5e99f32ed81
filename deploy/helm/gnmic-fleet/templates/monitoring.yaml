{{- $name := include "fleet.fullname" . }}
{{- with .Values.metrics }}
{{- /* As in the Go chart, turning metrics off turns off all that depends on them. */}}
{{- if and .enabled .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  {{- include "fleet.monitoringMetadata" (list $ .serviceMonitor) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels: {{- include "fleet.selector" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      path: /metrics
      # The series' namespace and pod are those of the resource or collector, not the operator's.
      honorLabels: true
      {{- with .serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with .serviceMonitor.scrapeTimeout }}
      scrapeTimeout: {{ quote . }}
      {{- end }}
{{- end }}
{{- if and .enabled .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  {{- include "fleet.monitoringMetadata" (list $ .prometheusRule) | nindent 2 }}
spec: {{- $.Files.Get "files/alerts.yaml" | replace "docs/runbook.md" (.prometheusRule.runbookURL | default "docs/runbook.md") | trim | nindent 2 }}
{{- end }}
{{- if and .enabled .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  {{- include "fleet.monitoringMetadata" (list $ .dashboard) | nindent 2 }}
data:
  gnmic-fleet.json: | {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
