# Simulated devices for the demo, under the host names that the examples use.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: devices
spec:
  selector:
    matchLabels: {app: devices}
  template:
    metadata:
      labels: {app: devices}
    spec:
      containers:
        - name: simulator
          image: lab.local/simulator:dev
          args: [--host=0.0.0.0, --password=change-me, leaf1, leaf2, spine1]
          readinessProbe:
            tcpSocket: {port: 57403}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: leaf1
spec:
  selector: {app: devices}
  ports: [{port: 57400, targetPort: 57401}]
---
apiVersion: v1
kind: Service
metadata:
  name: leaf2
spec:
  selector: {app: devices}
  ports: [{port: 57400, targetPort: 57402}]
---
apiVersion: v1
kind: Service
metadata:
  name: spine1
spec:
  selector: {app: devices}
  ports: [{port: 57400, targetPort: 57403}]
