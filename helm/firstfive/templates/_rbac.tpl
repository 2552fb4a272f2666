{{/* A role and its binding to one of our accounts: in `namespace`, or with none, cluster-wide. */}}
{{- define "firstfive.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s-%s" (include "firstfive.roleName" .root) .role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "firstfive.labels" .root | nindent 4 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "firstfive.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "firstfive.name" .root }}{{ .account }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}

{{/* No Secrets, no exec and no node proxy. */}}
{{- define "firstfive.readRules" -}}
{{- $groups := dict
  "" (list "pods" "services" "endpoints" "configmaps" "events" "persistentvolumeclaims" "resourcequotas" "limitranges" "serviceaccounts" "namespaces" "nodes" "persistentvolumes")
  "apps" (list "deployments" "statefulsets" "daemonsets" "replicasets" "controllerrevisions")
  "batch" (list "jobs" "cronjobs")
  "autoscaling" (list "horizontalpodautoscalers")
  "policy" (list "poddisruptionbudgets")
  "discovery.k8s.io" (list "endpointslices")
  "networking.k8s.io" (list "ingresses" "ingressclasses" "networkpolicies")
  "gateway.networking.k8s.io" (list "gateways" "httproutes")
  "storage.k8s.io" (list "storageclasses")
  "metrics.k8s.io" (list "pods" "nodes")
  "rbac.authorization.k8s.io" (list "roles" "rolebindings" "clusterroles" "clusterrolebindings")
  "cert-manager.io" (list "certificates" "certificaterequests" "issuers" "clusterissuers")
  "acme.cert-manager.io" (list "orders" "challenges")
  "aquasecurity.github.io" (list "vulnerabilityreports")
  "argoproj.io" (list "applications")
  "kustomize.toolkit.fluxcd.io" (list "kustomizations")
  "helm.toolkit.fluxcd.io" (list "helmreleases")
}}
{{- $rules := list }}
{{- range $group, $resources := $groups }}{{ $rules = append $rules (dict "apiGroups" (list $group) "resources" $resources) }}{{ end }}
{{- range concat $rules .Values.rbac.customResources }}
{{- /* Whoever installs in namespace-only mode can grant only what they hold, which is rarely these. */}}
{{- $resources := empty $.Values.rbac.namespaces | ternary .resources (without .resources "nodes" "persistentvolumes" "ingressclasses" "storageclasses" "clusterroles" "clusterrolebindings" "clusterissuers") }}
{{- $addOn := and $.Values.rbac.namespaces (has . $rules) (regexMatch "cert-manager|aquasecurity|argoproj|fluxcd|gateway|metrics" (first .apiGroups)) }}
{{- if and $resources (not $addOn) }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson $resources }}, verbs: [get, list, watch]}
{{- end }}
{{- end }}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- if dig "changes" "requireKubernetesAccess" false .Values.config }}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
{{- end }}

{{- define "firstfive.writeRules" -}}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [patch]}
- {apiGroups: [batch], resources: [jobs], verbs: [create, patch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [patch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [patch]}
- {apiGroups: [""], resources: [configmaps, services], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}

{{- define "firstfive.nodeRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
