apiVersion: v1
kind: Service
metadata: {{- include "firstfive.metadata" . | nindent 2 }}
spec:
  selector: {{- include "firstfive.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
