{{- $name := include "fleet.fullname" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "fleet.serviceAccount" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- /* One ClusterRole, or with watchNamespaces a Role in each of them. */}}
{{- $scope := ternary "Role" "ClusterRole" (not (empty .Values.watchNamespaces)) }}
{{- range $namespace := .Values.watchNamespaces | default (list "") | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}
metadata:
  name: {{ $name }}-manager
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "fleet.labels" $ | nindent 4 }}
rules:
  - apiGroups: [operator.gnmic.dev]
    resources: [clusters, pipelines, targetprofiles, subscriptions, outputs, inputs, processors, tunneltargetpolicies]
    verbs: [list, watch]
  - apiGroups: [operator.gnmic.dev]
    resources: [targets]
    verbs: [list, watch, create, patch, delete]
  # The webhook records a call in an annotation.
  - apiGroups: [operator.gnmic.dev]
    resources: [targetsources]
    verbs: [list, watch, patch]
  - apiGroups: [operator.gnmic.dev]
    resources: [clusters/status, pipelines/status, targets/status, targetsources/status, tunneltargetpolicies/status]
    verbs: [patch]
  # Some clusters demand this of whoever sets blockOwnerDeletion.
  - apiGroups: [operator.gnmic.dev]
    resources: [clusters/finalizers, targetsources/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch, create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch, create, patch]
  # Deleting is for a collector that a device has blocked.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [issuers]
    verbs: [list, watch]
  # Writing is for the Secrets that carry certificates into the collector pods.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Binding
metadata:
  name: {{ $name }}-manager
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "fleet.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}, name: {{ $name }}-manager}
subjects:
  - {kind: ServiceAccount, name: {{ include "fleet.serviceAccount" $ }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- if .Values.leaderElection.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leader-election
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [47942d33.gnmic.dev]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leader-election
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leader-election}
subjects:
  - {kind: ServiceAccount, name: {{ include "fleet.serviceAccount" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
