# NetBox 4. Point an event rule's webhook at the operator, with the same secret.
apiVersion: v1
kind: Secret
metadata:
  name: netbox
stringData:
  token: change-me
  webhook: change-me-too
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: netbox
spec:
  source:
    type: HTTP
    http:
      # With the default limit of 50, a run would end after 5,000 devices.
      url: https://netbox.example.net/api/dcim/devices/?status=active&has_primary_ip=true&ordering=id&limit=1000
      auth:
        token:
          # Bearer, for the v2 tokens of NetBox 4.5 and later.
          scheme: Token
          secretRef: {name: netbox, key: token}
      pagination:
        nextField: self.next
      mapping:
        items: self.results
        address: item.?primary_ip4.?address.or(item.?primary_ip6.?address)
        port: item.?custom_fields.?gnmi_port
        labels: |
          {
            'site': item.site.slug,
            'role': item.role.slug,
            'vendor': item.device_type.manufacturer.slug,
            ?'platform': item.?platform.?slug
          }
  target:
    profile: default
  webhook:
    enabled: true
    auth:
      signature:
        algorithm: sha512
        secretRef: {name: netbox, key: webhook}
