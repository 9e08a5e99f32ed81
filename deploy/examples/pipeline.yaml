# What to collect, where it goes, and the Pipeline that connects the two to the devices.
apiVersion: operator.gnmic.dev/v1alpha1
kind: Subscription
metadata:
  name: interface-counters
spec:
  paths:
    - /interfaces/interface[name=*]/state/counters
  sampleInterval: 5s
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: Output
metadata:
  name: prometheus
spec:
  type: prometheus
  # With timestamps, a device keeps its series in Prometheus when it changes pods.
  config:
    export-timestamps: true
    override-timestamps: true
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: Pipeline
metadata:
  name: fabric
spec:
  clusterRef: core
  enabled: true
  targetSelectors:
    - matchExpressions:
        - key: role
          operator: In
          values: [leaf, spine]
  subscriptionRefs: [interface-counters]
  outputs:
    outputRefs: [prometheus]
