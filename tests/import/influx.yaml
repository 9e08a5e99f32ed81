# Devices from a file loader, and InfluxDB, whose measurements are the subscriptions' names.
username: admin
password: correct-horse
insecure: true
loader:
  type: file
  path: $TARGETS_FILE
subscriptions:
  Port_Stats:
    paths: [/ports]
    stream-mode: sample
    sample-interval: 1s
outputs:
  tsdb:
    type: influxdb
    url: $INFLUX
    bucket: telemetry
    token: not-checked
    flush-timer: 1s
