# Prometheus HTTP service discovery. Its ports are those of exporters, so they are dropped.
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: sd
spec:
  source:
    type: HTTP
    http:
      url: https://inventory.example.net/targets
      mapping:
        items: |
          self.map(group, group.targets.map(target, {
            'host': regex.replace(target, ':[0-9]+$', ''),
            'labels': group.?labels.orValue({})
          })).flatten()
        name: item.host
        address: item.host
  target:
    profile: default
    port: 57400
