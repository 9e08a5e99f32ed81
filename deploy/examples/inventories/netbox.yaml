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
      # Add filters such as role=leaf to leave out servers and patch panels. Do not filter by has_primary_ip: a device
      # that loses its address would seem to be gone. With the default limit of 50, a run would end after 5,000 devices.
      url: https://netbox.example.net/api/dcim/devices/?status=active&exclude=config_context&ordering=id&limit=1000
      auth:
        token:
          # NetBox 4.5 and later take this scheme too. Their tokens have the form nbt_<key>.<token>.
          scheme: Token
          secretRef: {name: netbox, key: token}
      pagination:
        nextField: self.next
      mapping:
        items: self.results
        # Names are unique only within a site. If yours repeat, use item.site.slug + '-' + item.name.
        name: item.name
        address: item.?primary_ip4.?address.or(item.?primary_ip6.?address)
        # The keys are the slugs of your platforms. A custom field gnmi_port wins.
        port: |
          optional.ofNonZeroValue(item.?custom_fields.gnmi_port.orValue(null))
            .or({'eos': 6030, 'junos': 32767}[?item.?platform.slug.orValue('')])
        profile: "{'eos': 'eos', 'junos': 'junos', 'srl': 'srl'}[?item.?platform.slug.orValue('')]"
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
---
# A profile for each platform. They use verified TLS: add tlsCA, skipVerify or insecure as your devices need.
# Their targetLabels put site and role on the data. A Pipeline with naming: Plain makes source the name in NetBox.
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetProfile
metadata:
  name: eos
spec:
  credentialsRef: device-login
  encoding: JSON
  targetLabels: [site, role]
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetProfile
metadata:
  name: junos
spec:
  credentialsRef: device-login
  encoding: PROTO
  targetLabels: [site, role]
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetProfile
metadata:
  name: srl
spec:
  credentialsRef: device-login
  encoding: JSON_IETF
  targetLabels: [site, role]
