{{- if and (gt (int .Values.replicaCount) 1) (not .Values.leaderElection.enabled) }}
{{- fail "replicaCount above 1 needs leaderElection.enabled" }}
{{- end }}
{{- if and .Values.goOperator.clientCertSecret (not .Values.compat) }}
{{- fail "goOperator.clientCertSecret needs compat: go-operator" }}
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
      {{- $anyUser := omit (.Values.podSecurityContext | default dict) "runAsUser" "runAsGroup" "fsGroup" }}
      securityContext: {{- toYaml (.Values.openshift | default false | ternary $anyUser .Values.podSecurityContext) | nindent 8 }}
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- range $field, $value := . }}
      {{- if $value }}
      {{ $field }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicaCount) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "fleet.selector" . | nindent 14 }}
          # So that the pods that a rollout replaces do not count.
          matchLabelKeys: [pod-template-hash]
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "fleet.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --leader-elect={{ .Values.leaderElection.enabled }}
            {{- with .Values.leaderElection.leaseName }}
            - --leader-election-id={{ . }}
            {{- end }}
            {{- if .Values.openshift }}
            - --assigned-user-ids
            {{- end }}
            - --metrics-bind-address={{ ternary (printf ":%d" (int .Values.metrics.port)) "0" .Values.metrics.enabled }}
            {{- /* `helm upgrade --reuse-values` from an earlier release gives none. */}}
            {{- with .Values.metrics.targets }}
            - --target-metrics={{ .enabled }}
            - --target-metric-labels={{ join "," .labels }}
            {{- end }}
            - --api-bind-address={{ with int .Values.api.port }}:{{ . }}{{ else }}0{{ end }}
            - --kube-api-qps={{ .Values.kubeApi.qps }}
            - --kube-api-burst={{ int .Values.kubeApi.burst }}
            - --relay-image=$(OPERATOR_IMAGE)
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.clusterDomain }}
            - {{ printf "--cluster-domain=%s" . | quote }}
            {{- end }}
            {{- with .Values.compat }}
            - --compat={{ . }}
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
            # A value of its own, which kustomize can replace along with the image.
            - name: OPERATOR_IMAGE
              value: {{ include "fleet.image" . | quote }}
            {{- if .Values.goOperator.clientCertSecret }}
            - name: GNMIC_TLS_CERT
              value: /etc/gnmic-fleet/go-operator/tls.crt
            - name: GNMIC_TLS_KEY
              value: /etc/gnmic-fleet/go-operator/tls.key
            {{- end }}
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
          {{- range $probe, $settings := .Values.health }}
          {{- with $settings }}
          {{ $probe }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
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
              {{- with .Values.goOperator.clientCertSecret }}
              - secret:
                  name: {{ quote . }}
                  # It goes with the Go operator, and this pod must still start then.
                  optional: true
                  items:
                    - {key: tls.crt, path: go-operator/tls.crt}
                    - {key: tls.key, path: go-operator/tls.key}
              {{- end }}
