{{- if and (gt (int .Values.replicaCount) 1) (not .Values.leaderElection.enabled) }}
{{- fail "replicaCount above 1 needs leaderElection.enabled" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fleet.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if not .Values.leaderElection.enabled }}
  # Without a Lease, the old and the new pod must not overlap.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "fleet.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "fleet.labels" . | nindent 8 }}
      annotations:
        # The operator reads these files at start.
        checksum/settings: {{ list .Values.katalog .Values.tunnelProviders | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "fleet.serviceAccount" . }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- range $field, $value := . }}
      {{- if $value }}
      {{ $field }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "fleet.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --leader-elect={{ .Values.leaderElection.enabled }}
            - --metrics-bind-address={{ ternary (printf ":%d" (int .Values.metrics.port)) "0" .Values.metrics.enabled }}
            - --api-bind-address={{ with int .Values.api.port }}:{{ . }}{{ else }}0{{ end }}
            - --kube-api-qps={{ .Values.kubeApi.qps }}
            - --kube-api-burst={{ int .Values.kubeApi.burst }}
            - --relay-image={{ include "fleet.image" . }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            - --katalog=/etc/gnmic-fleet/katalog.yaml
            - --api-service={{ .Release.Namespace }}/{{ include "fleet.fullname" . }}-api
            {{- if .Values.katalogTokenRef.name }}
            - --katalog-token-file=/etc/gnmic-fleet/katalog-token
            {{- end }}
            {{- with .Values.tunnelProviders.bore.server }}
            - {{ printf "--bore-server=%s" . | quote }}
            {{- end }}
            {{- with .Values.tunnelProviders.ngrok.server }}
            - {{ printf "--ngrok-server=%s" . | quote }}
            {{- end }}
            {{- if .Values.tunnelProviders.ngrok.ca }}
            - --ngrok-ca-file=/etc/gnmic-fleet/ngrok-ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          volumeMounts:
            - {name: settings, mountPath: /etc/gnmic-fleet, readOnly: true}
          ports:
            - name: probes
              containerPort: 8081
            {{- with .Values.api.port }}
            - name: api
              containerPort: {{ . }}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
      volumes:
        - name: settings
          projected:
            sources:
              - configMap: {name: {{ include "fleet.fullname" . }}}
              {{- with .Values.katalogTokenRef }}
              {{- if .name }}
              - secret:
                  name: {{ quote .name }}
                  optional: true
                  items: [{key: {{ quote .key }}, path: katalog-token}]
              {{- end }}
              {{- end }}
