apiVersion: v1
kind: ConfigMap
metadata: {{- include "firstfive.metadata" . | nindent 2 }}
data:
  firstfive.yaml: | {{- include "firstfive.config" . | nindent 4 }}
