# How to log in to the devices.
apiVersion: v1
kind: Secret
metadata:
  name: device-login
stringData:
  username: telemetry
  password: change-me
---
apiVersion: operator.gnmic.dev/v1alpha1
kind: TargetProfile
metadata:
  name: default
spec:
  credentialsRef: device-login
  # Plaintext. Without this line, connections use verified TLS.
  insecure: true
  encoding: JSON_IETF
