{{- define "fleet.name" -}}
{{ default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for the longest suffix, "-metrics". */}}
{{- define "fleet.fullname" -}}
{{- $name := include "fleet.name" . }}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- default $derived .Values.fullnameOverride | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "fleet.selector" -}}
app.kubernetes.io/name: {{ include "fleet.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
control-plane: controller-manager
{{- end }}

{{- define "fleet.labels" -}}
{{ include "fleet.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "fleet.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (ternary (include "fleet.fullname" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- define "fleet.image" -}}
{{ required "image.repository: set it to where you pushed the image that `make image` builds" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* For a catalogue entry's apiTypes. */}}
{{- define "fleet.watchRule" -}}
{{- if not (contains "." (default "" .group)) }}
{{- fail "katalog.crds: apiTypes.group must be that of a custom resource" }}
{{- end -}}
- apiGroups: [{{ quote .group }}]
  resources: [{{ quote .plural }}]
  verbs: [list, watch]
{{- end }}

{{- /* Some clusters demand this of whoever makes a ConfigMap that belongs to an object. */}}
{{- define "fleet.ownerRule" -}}
- apiGroups: [{{ quote .group }}]
  resources: [{{ printf "%s/finalizers" .plural | quote }}]
  verbs: [update]
{{- end }}

{{/* For a list of the root and one of the blocks under `metrics`. */}}
{{- define "fleet.monitoringMetadata" -}}
{{- $root := first . }}
{{- $block := last . -}}
namespace: {{ $block.namespace | default $root.Release.Namespace | quote }}
labels: {{- merge (dict) ($block.labels | default dict) (include "fleet.labels" $root | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{- define "fleet.lease" -}}
{{ .Values.leaderElection.leaseName | default "47942d33.gnmic.dev" }}
{{- end }}
