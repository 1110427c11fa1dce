{{/* What the chart looks up in the cluster. Under `helm template`, as in Argo CD, it finds nothing. */}}

{{/* Datadog's chart and its Operator both give the Agents a Service with a port of this name. */}}
{{- define "tasktally.datadogURL" -}}
{{- $urls := compact (list .Values.datadog.url) -}}
{{- if not $urls -}}
  {{- range $service := (lookup "v1" "Service" "" "").items -}}
    {{- range .spec.ports -}}
      {{- if and (eq (.name | default "") "dogstatsdport") (eq .protocol "UDP") -}}
        {{- $urls = append $urls (printf "udp://%s.%s.svc:%v" $service.metadata.name $service.metadata.namespace .port) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if gt (len $urls) 1 -}}
  {{- fail (printf "There are several Datadog Agents. Set datadog.url to one of %s" (join ", " $urls)) -}}
{{- end -}}
{{- join "" $urls -}}
{{- end -}}

{{/* As JSON: the `namespaces` in which Prometheus runs, and the labels by which it selects. */}}
{{- define "tasktally.prometheus" -}}
{{- $values := .Values.prometheus -}}
{{- $found := dict "namespaces" list "serviceMonitorSelector" dict "ruleSelector" dict -}}
{{- $servers := list -}}
{{- if not $values.operator -}}
  {{- range (lookup "v1" "Service" "" "").items -}}
    {{- if eq (dig "spec" "selector" "app.kubernetes.io/name" "" .) "prometheus" -}}
      {{- $servers = append $servers . -}}
    {{- end -}}
  {{- end -}}
{{- else if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus" -}}
  {{- $servers = (lookup "monitoring.coreos.com/v1" "Prometheus" $values.namespace "").items -}}
{{- end -}}
{{- range $server := $servers -}}
  {{- $_ := set $found "namespaces" (append $found.namespaces .metadata.namespace | uniq) -}}
  {{- range list "serviceMonitorSelector" "ruleSelector" -}}
    {{- $_ := merge (get $found .) (dig "spec" . "matchLabels" dict $server) -}}
  {{- end -}}
{{- end -}}
{{- if $values.namespace -}}
  {{- $_ := set $found "namespaces" (list $values.namespace) -}}
{{- else if not $found.namespaces -}}
  {{- fail "Found no Prometheus. Set prometheus.namespace to where it runs, and prometheus.operator=false if no Operator runs it" -}}
{{- else if gt (len $found.namespaces) 1 -}}
  {{- fail (printf "Prometheus runs in several namespaces. Set prometheus.namespace to one of %s" (join ", " $found.namespaces)) -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* In seconds, and 0 if nothing scrapes. */}}
{{- define "tasktally.scrapeInterval" -}}
{{- with .Values.prometheus -}}
{{- ternary (.intervalSeconds | default (ternary 15 60 .operator)) 0 .enabled -}}
{{- end -}}
{{- end -}}

{{/* A new series needs two scrapes, since the first shows it as 0. */}}
{{- define "tasktally.scrapeWait" -}}
{{- ternary (include "tasktally.scrapeInterval" . | mul 2 | add 10) 0 .Values.prometheus.enabled -}}
{{- end -}}
