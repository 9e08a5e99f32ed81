# Simulated devices and their NetBox for the demo, under the host names that the examples use.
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
          args: [--host=$(POD_IP), "--control=[::]:9340", --password=change-me, spine1, spine2, eos-leaf1, junos-leaf2]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          readinessProbe:
            tcpSocket: {port: 57404}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: spine1
spec:
  selector: {app: devices}
  ports: [{port: 57400, targetPort: 57401}]
---
apiVersion: v1
kind: Service
metadata:
  name: spine2
spec:
  selector: {app: devices}
  ports: [{port: 57400, targetPort: 57402}]
---
apiVersion: v1
kind: Service
metadata:
  name: netbox
spec:
  selector: {app: devices}
  ports: [{port: 80, targetPort: 9340}]
