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
        # The file is a map of targets, or a whole gnmic.yaml with that map under "targets".
        items: |
          cel.bind(targets,
            ['targets', 'subscriptions', 'outputs', 'username', 'password'].exists(key, key in self) ? self.targets : self,
            targets.map(key, {'key': key, 'target': targets[key]}))
        # As in gNMIc, the key stands in for a name or an address that is empty. Of several addresses, the first is taken.
        name: optional.ofNonZeroValue(item.target.?name.orValue('')).orValue(item.key)
        address: optional.ofNonZeroValue(item.target.?address.orValue('')).orValue(item.key).split(',')[0]
        port: "'targets' in self ? self.?port.orValue(0) : 0"
        labels: item.target[?'event-tags']
  target:
    profile: default
