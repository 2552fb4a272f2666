{{- with .Values.networkPolicy }}{{ if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "firstfive.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "firstfive.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .from }}
  ingress: [{from: {{ toJson . }}, ports: [{port: http}]}]
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 443}, {port: 6443}]
    {{- with .egress }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}{{ end }}
