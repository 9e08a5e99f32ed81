username: telemetry
password: not-read
insecure: true
port: 6030
targets:
  leaf1:
    address: 192.0.2.1
subscriptions:
  counters:
    paths: [/interfaces]
