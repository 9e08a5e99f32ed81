image:
  # Where you pushed the image that `make image` builds. Required.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# More than one needs leader election. The others stand by, and a PodDisruptionBudget keeps all but one up.
replicaCount: 1
leaderElection:
  enabled: true
  # Give a second release in the same namespace a Lease of its own. Empty means the Go operator's, 47942d33.gnmic.dev.
  leaseName: ""

# Leaves the user and group IDs out of the operator's and the collectors' pods, since OpenShift assigns its own.
openshift: false

# The namespaces to serve. Empty means all.
watchNamespaces: []

# The cluster's DNS domain. Empty means that of the pod's /etc/resolv.conf.
clusterDomain: ""

# go-operator takes over the Go operator's objects, and gives manifests its defaults.
compat: ""
goOperator:
  # A kubernetes.io/tls Secret in the release's namespace with the Go operator's client certificate, for the
  # collectors that it started with api.tls. Needs compat.
  clientCertSecret: ""

# Kubernetes API calls. Status writes and discovery each have another budget of the same size.
kubeApi:
  qps: 2000
  burst: 2000

log:
  # text or json
  format: text
  # error, warn, info, debug or trace
  level: info

# Further flags for `gnmic-fleet run`.
extraArgs: []
# Further environment variables, as for a `$NAME` token in the catalogue file.
extraEnv: []

crds:
  install: true
  # Leave the CRDs, and so all resources and collectors, in place on `helm uninstall`.
  keep: true

# The refresh webhook and /katalog: the only port that is fit to be public. 0 turns it off.
api:
  port: 8082

# A PublicEndpoint that leads to that port, so that a hosted inventory can call the webhook.
publicEndpoint:
  enabled: false
  # ngrok or bore
  provider: ngrok
  # A Secret in the release's namespace.
  authTokenRef:
    name: ""
    key: token
  # Where the port is reached while no tunnel is up, such as http://localhost:8082. Required.
  localURL: ""
  reservedDomain: ""

# For all PublicEndpoints.
tunnelProviders:
  bore:
    # host or host:port. bore needs it.
    server: ""
  ngrok:
    # host:port and PEM text, in place of ngrok's own server and CA.
    server: ""
    ca: ""

# The catalogue file of cross. The chart grants the right to watch the kinds that it adds.
katalog:
  crds: {}
  access: []

# A Secret in the release's namespace with the bearer token of /katalog, which is off without one.
katalogTokenRef:
  name: ""
  key: token

# /metrics and the status page.
metrics:
  enabled: true
  port: 8080
  # Two series for each Target: its state and the time of its last data, with these of its labels.
  targets:
    enabled: true
    labels: [site, role]
  # For each of these three, an empty namespace means the release's, and labels are for whatever selects the object.
  serviceMonitor:
    enabled: false
    namespace: ""
    labels: {}
    interval: 30s
    scrapeTimeout: 10s
  # The alert rules.
  prometheusRule:
    enabled: false
    # Where your copy of docs/runbook.md can be read. Each alert links to its section there.
    runbookURL: docs/runbook.md
    namespace: ""
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    namespace: ""
    labels:
      grafana_dashboard: "1"

# The operator answers probes on port 8081.
health:
  livenessProbe:
    httpGet: {path: /healthz, port: probes}
    periodSeconds: 10
    timeoutSeconds: 5
  readinessProbe:
    httpGet: {path: /readyz, port: probes}
    periodSeconds: 2
    timeoutSeconds: 5

serviceAccount:
  create: true
  # Empty means the release's full name.
  name: ""
  annotations: {}

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Empty means that several replicas prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""

# The Go chart's webhook, certManager and discovery are accepted, and have no effect.
