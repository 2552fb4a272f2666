{{- if not (or (include "firstfive.postgres" .) .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "firstfive.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # it holds the audit trail
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size }}}
{{- end }}
