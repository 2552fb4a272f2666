image:
  repository: registry.example/firstfive
replicas: 2
clusterName: production
model: gemini-flash-latest
config:
  channels:
    C0123456789: {namespaces: ["shop-*"]}
  approvers:
    - {groups: [S0123456789], namespaces: ["shop-*"]}
  watch:
    - {channel: C0123456789, namespaces: ["shop-*"]}
writes:
  namespaces: [shop-eu, shop-us]
apiKey:
  externalSecret:
    enabled: true
    secretStoreRef: {name: vault, kind: ClusterSecretStore}
    remoteRef: {key: firstfive/model, property: key}
slack:
  existingSecret: firstfive-slack
database:
  existingSecret: firstfive-database
runbooks:
  configMap: {name: runbooks}
disruptionBudget:
  enabled: true
serviceMonitor:
  enabled: true
networkPolicy:
  enabled: true
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  egress:
    - ports: [{port: 5432}]
