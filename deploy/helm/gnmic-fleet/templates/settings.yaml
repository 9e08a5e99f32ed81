apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fleet.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
data:
  katalog.yaml: {{ toYaml .Values.katalog | quote }}
  {{- with .Values.tunnelProviders.ngrok.ca }}
  ngrok-ca.crt: {{ quote . }}
  {{- end }}
