{{- if .Values.prometheus.enabled }}
{{- $values := .Values.prometheus }}
{{- $labels := include "tasktally.labels" . | fromYaml }}
{{- $metadata := include "tasktally.metadata" . | fromYaml }}
{{- if $values.operator }}
{{- $found := include "tasktally.prometheus" . | fromJson }}
{{- $_ := set $metadata "labels" (merge dict $values.labels $found.serviceMonitorSelector $labels) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tasktally.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ include "tasktally.scrapeInterval" . }}s
      # Otherwise `namespace` is tasktally's own on every series, and not that of the job.
      honorLabels: true
      # A pod's address changes with each restart, and its totals would become new series.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
          separator: /
          targetLabel: instance
{{- if $values.rules }}
{{- $_ := set $metadata "labels" (merge dict $values.labels $found.ruleSelector $labels) }}
{{- $rules := .Files.Get "files/rules.yml" | required "files/rules.yml is missing. Copy the chart with cp -RL, since that is a link" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- $rules | replace "http://{{ .Labels.instance }}" (trimSuffix "/" $values.pageURL) | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- if $values.dashboard }}
{{- $_ := set $metadata "labels" (merge (dict "grafana_dashboard" "1") $labels) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- toYaml $metadata | nindent 2 }}
data:
  tasktally.json: {{ .Files.Get "files/dashboard.json" | required "files/dashboard.json is missing. Copy the chart with cp -RL, since that is a link" | quote }}
{{- end }}
{{- end }}
