# Infrahub, through GraphQL. InfraDevice and its fields come from your own schema.
apiVersion: v1
kind: Secret
metadata:
  name: infrahub
stringData:
  token: change-me
  webhook: change-me-too
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: infrahub
spec:
  source:
    type: HTTP
    http:
      url: https://infrahub.example.net/graphql
      method: POST
      body: |
        {
          "query": "query($offset: Int) { InfraDevice(offset: $offset, limit: 500) { count edges { node { name { value } role { value } primary_address { node { address { value } } } } } } }",
          "variables": {"offset": 0}
        }
      auth:
        header:
          name: X-INFRAHUB-KEY
          secretRef: {name: infrahub, key: token}
      pagination:
        nextField: "page * 500 < self.data.InfraDevice.count ? page * 500 : null"
        bodyField: variables.offset
      mapping:
        items: self.data.InfraDevice.edges
        name: item.node.name.value
        address: item.node.primary_address.?node.?address.?value
        labels: "{'role': item.node.role.value}"
  target:
    profile: default
  webhook:
    enabled: true
    auth:
      signature:
        format: StandardWebhooks
        secretRef: {name: infrahub, key: webhook}
