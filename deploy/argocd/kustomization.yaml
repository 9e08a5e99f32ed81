# Adds the health checks to Argo CD's settings. List this folder under `components` where you install Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    options:
      disableNameSuffixHash: true
    files:
      - resource.customizations.health.operator.gnmic.dev_Cluster=health.lua
      - resource.customizations.health.operator.gnmic.dev_Pipeline=health.lua
      - resource.customizations.health.operator.gnmic.dev_TargetSource=health.lua
      - resource.customizations.health.operator.gnmic.dev_TunnelTargetPolicy=health.lua
      - resource.customizations.health.agentprimitives.authzed.com_PublicEndpoint=health.lua
