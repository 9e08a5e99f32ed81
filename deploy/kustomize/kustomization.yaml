apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../helm/gnmic-fleet/files # the CRDs
  - operator.yaml
images:
  - name: gnmic-fleet
    # Where you pushed the image that `make image` builds.
    newName: gnmic-fleet
configurations:
  - image-fields.yaml
