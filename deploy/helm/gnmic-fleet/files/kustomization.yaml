# Lets deploy/kustomize use these CRDs: kustomize reads a directory outside its root, but no file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [crds.yaml]
