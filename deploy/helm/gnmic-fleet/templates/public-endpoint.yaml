{{- with .Values.publicEndpoint }}
{{- if .enabled }}
{{- if not $.Values.api.port }}
{{- fail "publicEndpoint.enabled needs api.port" }}
{{- end }}
{{- if and $.Values.watchNamespaces (not (has $.Release.Namespace $.Values.watchNamespaces)) }}
{{- fail "publicEndpoint.enabled needs the release's namespace in watchNamespaces" }}
{{- end }}
{{- if and (eq .provider "bore") (not $.Values.tunnelProviders.bore.server) }}
{{- fail "publicEndpoint.provider bore needs tunnelProviders.bore.server" }}
{{- end }}
apiVersion: agentprimitives.authzed.com/v1alpha1
kind: PublicEndpoint
metadata:
  name: {{ include "fleet.fullname" $ }}
  labels: {{- include "fleet.labels" $ | nindent 4 }}
  {{- if not ($.Capabilities.APIVersions.Has "agentprimitives.authzed.com/v1alpha1/PublicEndpoint") }}
  # Helm can make an object of a kind that the same release defines only in a hook.
  annotations:
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ $.Release.Name }}
    meta.helm.sh/release-namespace: {{ $.Release.Namespace }}
  {{- end }}
spec:
  provider: {{ quote .provider }}
  authTokenRef:
    namespace: {{ $.Release.Namespace }}
    name: {{ required "publicEndpoint.authTokenRef.name: name the Secret with the provider's token" .authTokenRef.name | quote }}
    key: {{ quote .authTokenRef.key }}
  localURL: {{ required "publicEndpoint.localURL: say where the port is reached while no tunnel is up" .localURL | quote }}
  {{- with .reservedDomain }}
  reservedDomain: {{ quote . }}
  {{- end }}
  target:
    namespace: {{ $.Release.Namespace }}
    service: {{ include "fleet.fullname" $ }}-api
    port: {{ $.Values.api.port }}
{{- end }}
{{- end }}
