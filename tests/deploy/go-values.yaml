# Every value of the Go operator's chart 0.3.1, at its default.
replicaCount: 1
image: {repository: ghcr.io/gnmic/operator, tag: "", pullPolicy: IfNotPresent}
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
watchNamespaces: []
serviceAccount: {create: true, annotations: {}, name: ""}
clusterDomain: cluster.local
podSecurityContext: {runAsNonRoot: true}
securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: 500m, memory: 1Gi}
kubeApi: {qps: 50, burst: 100}
discovery: {chunkSize: 100, bufferSize: 10}
leaderElection: {enabled: true}
webhook: {enabled: true, port: 9443}
api: {port: 8082}
metrics:
  enabled: true
  port: 8080
  serviceMonitor: {enabled: false, namespace: "", interval: 30s, scrapeTimeout: 10s}
health:
  livenessProbe: {httpGet: {path: /healthz, port: 8081}, initialDelaySeconds: 15, periodSeconds: 20}
  readinessProbe: {httpGet: {path: /readyz, port: 8081}, initialDelaySeconds: 5, periodSeconds: 10}
certManager:
  enabled: true
  issuer: {create: true, kind: Issuer, name: ""}
  duration: 8760h
  renewBefore: 720h
crds: {install: true, keep: true}
