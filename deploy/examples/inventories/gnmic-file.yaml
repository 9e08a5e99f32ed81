# gNMIc's own target file. It may hold passwords, so it goes in a Secret; they are not read from it.
#   kubectl create secret generic gnmic-targets --from-file=targets.yaml
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: file
spec:
  source:
    type: Secret
    secret:
      name: gnmic-targets
      mapping:
        # Each item is a key of the file.
        items: self.map(key, key)
        name: self[item].?name.orValue(item)
        address: self[item].?address.orValue(item)
        labels: self[item][?'event-tags']
  target:
    profile: default
