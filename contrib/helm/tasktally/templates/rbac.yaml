{{- define "tasktally.workloadRules" -}}
- apiGroups: [""]
  resources: [pods, events]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets]
  verbs: [list, watch]
{{- end -}}

{{- define "tasktally.clusterRules" -}}
{{- if not .Values.namespaces }}{{ include "tasktally.workloadRules" . }}{{ end }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
# Its UID tells whether a state file is of this cluster.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
{{- end -}}

{{- define "tasktally.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "tasktally.name" . }}-leader]
  verbs: [get, create, update]
{{- end -}}

{{- $name := include "tasktally.name" . -}}
{{- $roles := list (dict "kind" "ClusterRole" "name" $name "rules" "tasktally.clusterRules") -}}
{{- $roles = append $roles (dict "kind" "Role" "name" (printf "%s-leader" $name) "namespace" .Release.Namespace "rules" "tasktally.leaseRules") -}}
{{- range .Values.namespaces -}}
  {{- $roles = append $roles (dict "kind" "Role" "name" $name "namespace" . "rules" "tasktally.workloadRules") -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "tasktally.metadata" . | nindent 2 }}
{{- range $roles }}
{{- $metadata := set (pick . "name" "namespace") "labels" (include "tasktally.labels" $ | fromYaml) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include .rules $ | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
