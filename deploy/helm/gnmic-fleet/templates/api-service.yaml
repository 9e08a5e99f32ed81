{{- if .Values.api.port }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fleet.fullname" . }}-api
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
spec:
  selector: {{- include "fleet.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.api.port }}
      targetPort: api
{{- end }}
