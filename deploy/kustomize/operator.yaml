# Written from the Helm chart by `make generate`. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gnmic-fleet
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gnmic-fleet
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
data:
  katalog.yaml: "access: []\ncrds: {}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gnmic-fleet-manager
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gnmic-fleet-cluster-scoped
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
rules:
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints]
    verbs: [list, watch]
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints/status]
    verbs: [patch]
  - apiGroups: [agentprimitives.authzed.com]
    resources: [publicendpoints/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gnmic-fleet-manager
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gnmic-fleet-manager}
subjects:
  - {kind: ServiceAccount, name: gnmic-fleet, namespace: gnmic-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gnmic-fleet-cluster-scoped
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gnmic-fleet-cluster-scoped}
subjects:
  - {kind: ServiceAccount, name: gnmic-fleet, namespace: gnmic-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gnmic-fleet-on-call
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
# Bind this to people, so that the commands can tell whether an operator leads, and ask it for live figures.
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [47942d33.gnmic.dev]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gnmic-fleet-leader-election
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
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
  name: gnmic-fleet-leader-election
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gnmic-fleet-leader-election}
subjects:
  - {kind: ServiceAccount, name: gnmic-fleet, namespace: gnmic-system}
---
apiVersion: v1
kind: Service
metadata:
  name: gnmic-fleet-api
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  selector:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
  ports:
    - name: api
      port: 8082
      targetPort: api
---
apiVersion: v1
kind: Service
metadata:
  name: gnmic-fleet-metrics
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gnmic-fleet
  namespace: gnmic-system
  labels:
    app.kubernetes.io/name: "gnmic-fleet"
    app.kubernetes.io/instance: "gnmic-fleet"
    control-plane: controller-manager
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: kustomize
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "gnmic-fleet"
      app.kubernetes.io/instance: "gnmic-fleet"
      control-plane: controller-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "gnmic-fleet"
        app.kubernetes.io/instance: "gnmic-fleet"
        control-plane: controller-manager
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: kustomize
      annotations:
        # The operator reads these files at start.
        checksum/settings: f51c2fe7c6c6a4188c55cedc64a2800e536cc3250a89f33f29696c6910d8d255
    spec:
      serviceAccountName: gnmic-fleet
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: "gnmic-fleet:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect=true
            - --metrics-bind-address=:8080
            - --target-metrics=true
            - --target-metric-labels=site,role
            - --api-bind-address=:8082
            - --kube-api-qps=2000
            - --kube-api-burst=2000
            - --relay-image=$(OPERATOR_IMAGE)
            - --log-format=text
            - --log-level=info
            - --katalog=/etc/gnmic-fleet/katalog.yaml
            - --api-service=gnmic-system/gnmic-fleet-api
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # A value of its own, which kustomize can replace along with the image.
            - name: OPERATOR_IMAGE
              value: "gnmic-fleet:0.1.0"
          volumeMounts:
            - {name: settings, mountPath: /etc/gnmic-fleet, readOnly: true}
          ports:
            - name: probes
              containerPort: 8081
            - name: api
              containerPort: 8082
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      volumes:
        - name: settings
          projected:
            sources:
              - configMap: {name: gnmic-fleet}
