{{- $postgres := include "firstfive.postgres" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "firstfive.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate  # SQLite has one writer
    {{- end }}
  selector:
    matchLabels: {{- include "firstfive.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "firstfive.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ list (include "firstfive.config" .) (include (print .Template.BasePath "/secrets.yaml") .) | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "firstfive.name" . }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "firstfive.selector" . | nindent 14 }}
      containers:
        - name: firstfive
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports: [{name: http, containerPort: 8080}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: FIRSTFIVE_MODEL, value: {{ quote .Values.model }}}
            {{- range $credential := include "firstfive.credentials" . | fromYaml }}
            {{- range $variable, $_ := $credential.variables }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ quote $credential.secret }}, key: {{ $variable }}, optional: {{ $credential.optional }}}
            {{- end }}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson .Values.envFrom }}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/firstfive, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if not $postgres }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- range $name := list "runbooks" "skills" }}{{ if get $.Values $name }}
            - {name: {{ $name }}, mountPath: /{{ $name }}, readOnly: true}
            {{- end }}{{ end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ include "firstfive.name" . }}}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        {{- if not $postgres }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default (include "firstfive.name" .) }}}}
        {{- end }}
        {{- range $name := list "runbooks" "skills" }}{{ with get $.Values $name }}
        - {{ merge (dict "name" $name) . | toJson }}
        {{- end }}{{ end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
