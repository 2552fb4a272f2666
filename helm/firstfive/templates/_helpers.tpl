{{- define "firstfive.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* Roles live outside the release's namespace, so their names carry it. */}}
{{- define "firstfive.roleName" -}}
{{ .Release.Namespace }}-{{ include "firstfive.name" . }}
{{- end }}

{{- define "firstfive.selector" -}}
app.kubernetes.io/name: firstfive
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "firstfive.labels" -}}
{{ include "firstfive.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "firstfive.metadata" -}}
name: {{ include "firstfive.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "firstfive.labels" . | nindent 2 }}
{{- end }}

{{- define "firstfive.postgres" -}}
{{- with .Values.database }}{{ if or .existingSecret .externalSecret.enabled .inline.enabled }}true{{ end }}{{ end }}
{{- end }}

{{- define "firstfive.writes" -}}
{{- if or .Values.writes.namespaces .Values.writes.nodes }}true{{ end }}
{{- end }}

{{/* Each credential: its Secret's name, and for each variable the field of `inline` that holds it. */}}
{{- define "firstfive.credentials" -}}
{{- $name := include "firstfive.name" . }}
apiKey:
  secret: {{ .Values.apiKey.existingSecret | default (printf "%s-api-key" $name) | quote }}
  optional: {{ not (or .Values.apiKey.existingSecret .Values.apiKey.externalSecret.enabled .Values.apiKey.inline.enabled) }}
  variables:
    {{ hasPrefix "openai/" .Values.model | ternary "OPENAI" (hasPrefix "anthropic/" .Values.model | ternary "ANTHROPIC" "GOOGLE") }}_API_KEY: value
slack:
  secret: {{ .Values.slack.existingSecret | default (printf "%s-slack" $name) | quote }}
  optional: false
  variables:
    SLACK_BOT_TOKEN: botToken
    {{ eq .Values.slack.mode "http" | ternary "SLACK_SIGNING_SECRET: signingSecret" "SLACK_APP_TOKEN: appToken" }}
{{- if include "firstfive.postgres" . }}
database:
  secret: {{ .Values.database.existingSecret | default (printf "%s-database" $name) | quote }}
  optional: false
  variables:
    DATABASE_URL: value
{{- end }}
{{- end }}

{{- define "firstfive.config" -}}
{{- $own := dict }}
{{- if include "firstfive.writes" . }}
{{- $own = dict "writeAs" (printf "system:serviceaccount:%s:%s-writer" .Release.Namespace (include "firstfive.name" .)) "approverExtra" (empty .Values.rbac.namespaces) }}
{{- end }}
{{- $config := deepCopy .Values.config }}
{{- $clusters := default dict $config.clusters }}
{{- $own = mergeOverwrite $own (default dict (get $clusters .Values.clusterName)) }}
{{- $_ := unset $config "clusters" }}
{{- if .Values.runbooks }}{{ $_ := set $config "runbooks" "/runbooks" }}{{ end }}
{{- if .Values.skills }}{{ $_ := set $config "skills" "/skills" }}{{ end }}
{{- /* This cluster comes first, which makes it the default. */ -}}
clusters:
  {{ .Values.clusterName | quote }}: {{ toJson $own }}
  {{- range $name, $cluster := omit $clusters .Values.clusterName }}
  {{ $name | quote }}: {{ toJson $cluster }}
  {{- end }}
{{ with $config }}{{ toYaml . }}{{ end }}
{{- end }}
