{{/* It leaves room for the hash that a StatefulSet adds to it in a label. */}}
{{- define "tasktally.name" -}}
{{- $usual := ternary .Release.Name (printf "%s-tasktally" .Release.Name) (contains "tasktally" .Release.Name) -}}
{{- .Values.fullnameOverride | default $usual | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "tasktally.selector" -}}
app.kubernetes.io/name: tasktally
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* No label has a version. Prometheus may copy them to each alert, which an upgrade would then send again. */}}
{{- define "tasktally.labels" -}}
{{ include "tasktally.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "tasktally.metadata" -}}
name: {{ include "tasktally.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "tasktally.labels" . | nindent 2 }}
{{- end -}}
