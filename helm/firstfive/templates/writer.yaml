{{- if include "firstfive.writes" . }}
{{- $writer := printf "%s-writer" (include "firstfive.name" .) }}
# No pod has this account's token. The bot impersonates it, for dry-runs and approved changes only.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $writer }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "firstfive.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- $become := printf "- {apiGroups: [\"\"], resources: [serviceaccounts], resourceNames: [%s], verbs: [impersonate]}" $writer }}
{{- include "firstfive.grant" (dict "root" . "namespace" .Release.Namespace "role" "become-writer" "account" "" "rules" $become) }}
{{- if not .Values.rbac.namespaces }}
{{- $extra := "- {apiGroups: [authentication.k8s.io], resources: [userextras/approver], verbs: [impersonate]}" }}
{{- include "firstfive.grant" (dict "root" . "namespace" "" "role" "name-approver" "account" "" "rules" $extra) }}
{{- end }}
{{- range .Values.writes.namespaces }}
{{- include "firstfive.grant" (dict "root" $ "namespace" . "role" "write" "account" "-writer" "rules" (include "firstfive.writeRules" $)) }}
{{- end }}
{{- if .Values.writes.nodes }}
{{- include "firstfive.grant" (dict "root" . "namespace" "" "role" "nodes" "account" "-writer" "rules" (include "firstfive.nodeRules" .)) }}
{{- end }}
{{- end }}
