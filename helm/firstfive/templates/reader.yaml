apiVersion: v1
kind: ServiceAccount
metadata: {{- include "firstfive.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- range .Values.rbac.namespaces | default (list "") }}
{{- include "firstfive.grant" (dict "root" $ "namespace" . "role" "read" "account" "" "rules" (include "firstfive.readRules" $)) }}
{{- end }}
