{{- with .Values.ingress }}{{ if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "firstfive.metadata" $ | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}]
  {{- end }}
  rules:
    - host: {{ required "ingress.host is required when ingress.enabled is true." .host | quote }}
      http:
        paths:
          - path: /slack/events
            pathType: Exact
            backend: {service: {name: {{ include "firstfive.name" $ }}, port: {name: http}}}
{{- end }}{{ end }}
