# Several vendors, each with its own subscriptions, routed to two outputs.
insecure: true
username: admin
password: correct-horse
format: event

targets:
  core_a:
    address: $DEVICE0
    subscriptions: [oc_counters, bgp]
  core_b:
    address: $DEVICE1
    subscriptions: [oc_counters]
    outputs: [metrics]
  edge:
    address: $DEVICE2
    subscriptions: [Native]

subscriptions:
  oc_counters:
    stream-subscriptions:
      - {paths: [/interfaces], stream-mode: sample, sample-interval: 1s}
      - {paths: [/qos], stream-mode: on-change, heartbeat-interval: 1s}
  bgp:
    paths: [/bgp]
    target: routing
    outputs: [bus]
  Native:
    paths: [/native]
    stream-mode: sample
    sample-interval: 1s

outputs:
  metrics:
    type: prometheus
    listen: ":$PROMETHEUS_PORT"
    add-target: overwrite
  bus:
    type: tcp
    address: $SINK
    delimiter: "\n"
