# Nautobot 2.
apiVersion: v1
kind: Secret
metadata:
  name: nautobot
stringData:
  token: change-me
  webhook: change-me-too
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: nautobot
spec:
  source:
    type: HTTP
    http:
      # Without depth=1, an IP address is only a reference.
      url: https://nautobot.example.net/api/dcim/devices/?depth=1&sort=id&limit=1000
      headers:
        Accept: application/json; version=2.0
      auth:
        token:
          scheme: Token
          secretRef: {name: nautobot, key: token}
      pagination:
        nextField: self.next
      mapping:
        items: self.results.filter(device, device.status.name == 'Active')
        address: item.?primary_ip4.?address.or(item.?primary_ip6.?address)
        labels: "{'location': item.location.name, 'role': item.role.name}"
  target:
    profile: default
  webhook:
    enabled: true
    auth:
      signature:
        algorithm: sha512
        secretRef: {name: nautobot, key: webhook}
