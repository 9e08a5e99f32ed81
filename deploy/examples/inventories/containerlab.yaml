# containerlab's topology-data.json, which it writes into the lab's folder.
#   kubectl create configmap lab --from-file=clab-LAB/topology-data.json
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: lab
spec:
  source:
    type: ConfigMap
    configMap:
      name: lab
      mapping:
        items: self.nodes.map(name, self.nodes[name]).filter(node, !(node.kind in ['linux', 'bridge', 'host']))
        name: item.shortname
        address: item['mgmt-ipv4-address']
        port: "item.kind in ['ceos', 'arista_ceos'] ? 6030 : 57400"
        labels: "{'kind': item.kind, ?'group': optional.ofNonZeroValue(item.?group.orValue(''))}"
  target:
    profile: default
