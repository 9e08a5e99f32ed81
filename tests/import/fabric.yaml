# A lab of one vendor: targets keyed by address, names with underscores, and a chain of processors.
username: admin
password: ${LAB_PASSWORD}
insecure: true
encoding: json_ietf
log: true

targets:
  $DEVICE0:
  Spine_1:
    address: $DEVICE1
    event-tags:
      Site: Amsterdam 1
  leaf:
    name: Leaf.2_East
    address: $DEVICE2

subscriptions:
  Srl_If_Stats:
    paths:
      - /interface[name=*]/statistics
    mode: stream
    stream-mode: sample
    sample-interval: 1s
  srl.cpu:total:
    prefix: /platform
    paths: [/control/cpu]
    stream-mode: sample
    sample-interval: 1s

outputs:
  prom_out:
    type: prometheus
    listen: 0.0.0.0:$PROMETHEUS_PORT
    metric-prefix: gnmic
    append-subscription-name: true
    event-processors: [trim_prefixes, mark-spines]

processors:
  trim_prefixes:
    event-strings:
      value-names: [".*"]
      transforms:
        - trim-prefix: {apply-on: name, prefix: /interface/}
  mark-spines:
    event-add-tag:
      condition: .tags.source == "spine_1" and .name == "srl_if_stats"
      add: {Role: Spine}
