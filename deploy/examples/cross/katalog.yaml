# A catalogue file. In the chart, the same goes under the value `katalog`.
crds:
  kafka:
    apiTypes: {group: kafka.strimzi.io, version: v1beta2, kind: Kafka, plural: kafkas}
    labels: {role: broker}
  output:
    operatorBox:
      # Every Output may use .cross.broker.
      cross:
        - crd: kafka
          as: broker
          selector: {name: telemetry, namespace: kafka}
access:
  - from: [edge]
    namespaces: [monitoring]
    hosts: ["https://hub.example.com"]
