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
          self.filter(group, group.?targets.orValue(null) != null).map(group, group.targets.map(target, {
            'host': regex.replace(target, r'^(\[.*\]|[^:]*):[0-9]+$', r'\1'),
            'labels': group.?labels.orValue({})
          })).flatten()
        name: item.host
        # NetBox's plugin for Prometheus lists names, and puts the address in this label.
        address: item.labels.?__meta_netbox_primary_ip.orValue(item.host)
  target:
    profile: default
    port: 57400
