{{- if and (gt (int .Values.replicas) 1) (not (include "firstfive.postgres" .)) }}
{{- fail "More than one replica needs PostgreSQL. Set database.existingSecret to a Secret that holds DATABASE_URL." }}
{{- end }}
{{- range concat .Values.writes.namespaces .Values.rbac.namespaces }}
{{- if not (regexMatch "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$" .) }}
{{- fail (printf "%q is not a namespace. List writes.namespaces and rbac.namespaces by literal name, since RBAC has no patterns." .) }}
{{- end }}
{{- if and $.Values.rbac.namespaces (not (has . $.Values.rbac.namespaces)) }}
{{- fail (printf "writes.namespaces has %s, which the bot could not read. Add it to rbac.namespaces." .) }}
{{- end }}
{{- end }}
{{- if and .Values.writes.nodes .Values.rbac.namespaces }}
{{- fail "writes.nodes needs a cluster role. Empty rbac.namespaces, or turn writes.nodes off." }}
{{- end }}
{{- range .Values.rbac.customResources }}
{{- if or (has "" .apiGroups) (has "*" .apiGroups) }}
{{- fail "rbac.customResources must name custom API groups: the core group and * would include Secrets." }}
{{- end }}
{{- end }}
{{- if and .Values.ingress.enabled (ne .Values.slack.mode "http") }}
{{- fail "ingress.enabled is for slack.mode=http. Socket Mode needs no Ingress." }}
{{- end }}
