image:
  repository: firstfive  # build it from the Dockerfile, and push it where your cluster can pull it
  tag: ""                # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs PostgreSQL: see `database`.
replicas: 1

# How cards and the audit trail name this cluster.
clusterName: main

# The contents of firstfive.yaml. See docs/configuration.md.
config:
  channels: {}
  approvers: []

# gemini-flash-latest, openai/NAME, anthropic/NAME or none. Empty means Gemini if its key is there, else none.
model: ""

# Each credential below is read from a Secret whose keys are the variables' names. Choose at most one of
# existingSecret, externalSecret and inline (which puts the value in the release, so is for development).

# GOOGLE_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, according to `model`.
apiKey:
  existingSecret: ""  # by default RELEASE-api-key, if it exists
  externalSecret:
    enabled: false
    secretStoreRef: {name: "", kind: SecretStore}
    remoteRef: {key: "", property: ""}
  inline: {enabled: false, value: ""}

# SLACK_BOT_TOKEN, and SLACK_APP_TOKEN or, in http mode, SLACK_SIGNING_SECRET.
slack:
  mode: socket
  existingSecret: ""  # by default RELEASE-slack
  externalSecret:     # the remote secret's properties have the variables' names
    enabled: false
    secretStoreRef: {name: "", kind: SecretStore}
    remoteRef: {key: ""}
  inline: {enabled: false, botToken: "", appToken: "", signingSecret: ""}

# DATABASE_URL. With no mode chosen, SQLite on a volume is used.
database:
  existingSecret: ""
  externalSecret:
    enabled: false
    secretStoreRef: {name: "", kind: SecretStore}
    remoteRef: {key: "", property: ""}
  inline: {enabled: false, value: ""}

persistence:
  size: 2Gi
  storageClass: ""
  existingClaim: ""

rbac:
  # Empty: read the whole cluster. Listed: only Roles in these namespaces, and no cluster role at all.
  namespaces: []
  # Custom kinds to read, as in {apiGroups: [kafka.example], resources: [topics]}.
  customResources: []

writes:
  # Where approved changes may be made, by literal name. With none, fixes are shown as kubectl commands.
  namespaces: []
  # Cordon, uncordon and drain. A drain evicts pods of any namespace.
  nodes: false

serviceAccount:
  annotations: {}

# Volume sources, as in {configMap: {name: runbooks}}. `skills` holds NAME/SKILL.md files.
runbooks: {}
skills: {}

env: []
envFrom: []
volumes: []
volumeMounts: []

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

networkPolicy:
  enabled: false
  from: []    # who may reach port 8080: the ingress controller, Prometheus, Alertmanager. Empty means nobody.
  egress: []  # rules beyond DNS, HTTPS and the API server, such as PostgreSQL's or Prometheus's port

disruptionBudget:
  enabled: false

# For slack.mode http. Only /slack/events is routed.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  labels: {}
