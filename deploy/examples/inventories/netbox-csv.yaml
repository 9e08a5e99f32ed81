# NetBox's table of devices, exported as CSV with the columns Name, Status, Site, Role, Platform and IP Address.
#   kubectl create configmap netbox-export --from-file=netbox_devices.csv
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetSource
metadata:
  name: sheet
spec:
  source:
    type: ConfigMap
    configMap:
      name: netbox-export
      mapping:
        items: self.filter(row, row.Status == 'Active')
        address: item['IP Address']
        labels: "{'site': item.Site, 'role': item.Role, ?'platform': optional.ofNonZeroValue(item.Platform)}"
  target:
    profile: default
