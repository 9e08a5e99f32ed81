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
    resources: [pipelines, targetprofiles, subscriptions, outputs, inputs, processors, tunneltargetpolicies]
    verbs: [list, watch]
  # Patching removes the Go operator's finalizer.
  - apiGroups: [operator.gnmic.dev]
    resources: [clusters]
    verbs: [list, watch, patch]
  - apiGroups: [operator.gnmic.dev]
    resources: [targets]
    verbs: [get, list, watch, create, patch, delete]
  # The webhook records a call in an annotation.
  - apiGroups: [operator.gnmic.dev]
    resources: [targetsources]
    verbs: [list, watch, patch]
  - apiGroups: [operator.gnmic.dev]
    resources:
      [clusters/status, pipelines/status, targets/status, targetsources/status, tunneltargetpolicies/status,
       subscriptions/status, outputs/status, inputs/status, processors/status]
    verbs: [patch]
  # Some clusters demand this of whoever sets blockOwnerDeletion.
  - apiGroups: [operator.gnmic.dev]
    resources:
      [clusters/finalizers, pipelines/finalizers, targetsources/finalizers, subscriptions/finalizers, outputs/finalizers,
       inputs/finalizers, processors/finalizers, targets/finalizers, targetprofiles/finalizers,
       tunneltargetpolicies/finalizers]
    verbs: [update]
  # The same clusters demand the right to delete an object of whoever adopts it.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch, create, patch, delete]
  # Deleting is for a pod that a rollout has emptied, or that a device has blocked.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  # The collectors' readiness gate.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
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
  # For /katalog, and to learn why a pod was refused.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  {{- range $.Values.katalog.crds }}
  {{- if and . .apiTypes (ne (toString .namespaced) "false") }}
  {{- include "fleet.watchRule" .apiTypes | nindent 2 }}
  {{- if dig "operatorBox" "configMap" nil . }}
  {{- include "fleet.ownerRule" .apiTypes | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- end }}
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
{{- /* Cluster-scoped kinds. With watchNamespaces, only those that were asked for. */}}
{{- $endpoints := or (empty .Values.watchNamespaces) .Values.publicEndpoint.enabled }}
{{- $foreign := list }}
{{- range .Values.katalog.crds }}
{{- if and . .apiTypes (eq (toString .namespaced) "false") }}
{{- $foreign = append $foreign . }}
{{- end }}
{{- end }}
{{- if or $endpoints $foreign }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cluster-scoped
  labels: {{- include "fleet.labels" . | nindent 4 }}
rules:
  {{- if $endpoints }}
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints]
    verbs: [list, watch]
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints/status]
    verbs: [patch]
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints/finalizers]
    verbs: [update]
  {{- end }}
  {{- range $foreign }}
  {{- include "fleet.watchRule" .apiTypes | nindent 2 }}
  {{- if dig "operatorBox" "configMap" nil . }}
  {{- include "fleet.ownerRule" .apiTypes | nindent 2 }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-cluster-scoped
  labels: {{- include "fleet.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-cluster-scoped}
subjects:
  - {kind: ServiceAccount, name: {{ include "fleet.serviceAccount" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- /* The Events of a cluster-scoped object go to the namespace `default`. */}}
{{- if and .Values.publicEndpoint.enabled .Values.watchNamespaces (not (has "default" .Values.watchNamespaces)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-events
  namespace: default
  labels: {{- include "fleet.labels" . | nindent 4 }}
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-events
  namespace: default
  labels: {{- include "fleet.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-events}
subjects:
  - {kind: ServiceAccount, name: {{ include "fleet.serviceAccount" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- if .Values.leaderElection.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-on-call
  namespace: {{ .Release.Namespace }}
  labels: {{- include "fleet.labels" . | nindent 4 }}
# Bind this to people, so that the commands can tell whether an operator leads, and ask it for live figures.
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "fleet.lease" . }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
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
    resourceNames: [{{ include "fleet.lease" . }}]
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
