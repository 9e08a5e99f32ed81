# Any Ansible inventory, INI or YAML, as ansible-inventory lists it. It may hold passwords, so it goes in a Secret;
# they are not read from it.
#   ansible-inventory -i hosts --list > inventory.json
#   kubectl create secret generic ansible --from-file=inventory.json
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: ansible
spec:
  source:
    type: Secret
    secret:
      name: ansible
      mapping:
        # A host without variables is only in its groups. One that is in several groups gets the first in byte order.
        items: |
          self.filter(group, has(self[group].hosts)).map(group, self[group].hosts.map(host, {
            'name': host,
            'group': group,
            'vars': self._meta.hostvars[?host].orValue({})
          })).flatten()
        address: item.vars.?ansible_host.orValue(item.name)
        port: item.vars.?gnmi_port
        labels: "{'group': item.group, 'os': item.vars.?ansible_network_os}"
  target:
    profile: default
