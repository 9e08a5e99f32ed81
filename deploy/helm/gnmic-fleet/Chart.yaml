apiVersion: v2
name: gnmic-fleet
description: A Kubernetes operator that keeps a fleet of gNMIc collectors streaming telemetry
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs use CEL rules with fieldPath.
kubeVersion: ">=1.29.0-0"
