# The collector pods.
apiVersion: operator.gnmic.dev/v1alpha1
kind: Cluster
metadata:
  name: core
spec:
  image: ghcr.io/openconfig/gnmic:0.47.0
  replicas: 2
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
