{{- range $field, $credential := include "firstfive.credentials" . | fromYaml }}
{{- $given := get $.Values $field }}
{{- if gt (len (compact (list $given.existingSecret $given.externalSecret.enabled $given.inline.enabled))) 1 }}
{{- fail (printf "Choose only one of %[1]s.existingSecret, %[1]s.externalSecret.enabled and %[1]s.inline.enabled." $field) }}
{{- end }}
{{- if $given.inline.enabled }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $credential.secret }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "firstfive.labels" $ | nindent 4 }}
data:
  {{- range $variable, $key := $credential.variables }}
  {{ $variable }}: {{ required (printf "%s.inline.%s is required when %s.inline.enabled is true." $field $key $field) (get $given.inline $key) | b64enc }}
  {{- end }}
{{- else if $given.externalSecret.enabled }}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: {{ $credential.secret }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "firstfive.labels" $ | nindent 4 }}
spec:
  refreshInterval: 1h
  secretStoreRef:
    name: {{ required (printf "%s.externalSecret.secretStoreRef.name is required." $field) $given.externalSecret.secretStoreRef.name | quote }}
    kind: {{ $given.externalSecret.secretStoreRef.kind }}
  target:
    name: {{ $credential.secret }}
  data:
    {{- range $variable, $_ := $credential.variables }}
    - secretKey: {{ $variable }}
      remoteRef:
        key: {{ required (printf "%s.externalSecret.remoteRef.key is required." $field) $given.externalSecret.remoteRef.key | quote }}
        {{- with eq $field "slack" | ternary $variable $given.externalSecret.remoteRef.property }}
        property: {{ quote . }}
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}
