extraArgs: [--allow-fault-injection]
tunnelProviders:
  bore: {server: 10.88.0.1}
publicEndpoint:
  enabled: true
  provider: bore
  authTokenRef: {name: bore}
  localURL: http://localhost:8082
katalogTokenRef: {name: katalog}
katalog:
  crds:
    database:
      apiTypes: {group: example.com, version: v1, kind: Database, plural: databases}
