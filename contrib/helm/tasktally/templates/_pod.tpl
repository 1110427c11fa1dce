{{/* What the copies share with the pod of `helm test`. */}}

{{- define "tasktally.podLabels" -}}
{{- $labels := deepCopy .Values.podLabels -}}
{{- if and .Values.datadog.enabled (not (include "tasktally.datadogURL" .)) -}}
  {{- /* Datadog's admission controller then puts the Agent's Service in DD_AGENT_HOST. */ -}}
  {{- $_ := merge $labels (dict "admission.datadoghq.com/enabled" "true" "admission.datadoghq.com/config.mode" "service") -}}
{{- end -}}
{{- with $labels }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{- define "tasktally.podSpec" -}}
serviceAccountName: {{ include "tasktally.name" . }}
{{- /* The Services would otherwise set variables that begin with TASKTALLY_, as the options do. */}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* As a JSON array. A host tag would change with the leader, and so double the series. */}}
{{- define "tasktally.options" -}}
{{- $options := list "--kubernetes=auto" "--listen=[::]:9102" "--host-tag=none" "--ha" "--copy=$(POD_NAME)" (printf "--ha-path=%s-leader" (include "tasktally.name" .)) -}}
{{- with .Values.clusterName }}{{ $options = append $options (printf "--tag=cluster:%s" .) }}{{ end -}}
{{- with .Values.namespaces }}{{ $options = append $options (printf "--namespace=%s" (join "," .)) }}{{ end -}}
{{- if .Values.prometheus.enabled -}}
  {{- $options = append $options (printf "--scrape-wait=%ss" (include "tasktally.scrapeWait" .)) -}}
{{- end -}}
{{- if not .Values.datadog.enabled -}}
  {{- $options = append $options "--statsd=none" -}}
{{- else -}}
  {{- with include "tasktally.datadogURL" . }}{{ $options = append $options (printf "--statsd=%s" .) }}{{ end -}}
{{- end -}}
{{- range $option := $options -}}
  {{- $name := regexFind "[a-z][a-z-]*" . -}}
  {{- range $.Values.extraEnv -}}
    {{- if eq .name (printf "TASKTALLY_%s" ($name | upper | replace "-" "_")) -}}
      {{- fail (printf "The chart's %s would outrank %s in extraEnv. Put --%s in extraArgs instead" $option .name $name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- concat $options .Values.extraArgs | toJson -}}
{{- end -}}

{{- define "tasktally.container" -}}
{{- $repository := required "Set image.repository. No image is published, so build one from contrib/docker and push it to your registry" .Values.image.repository -}}
name: tasktally
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
  {{- with .Values.extraEnv }}{{ toYaml . | nindent 2 }}{{ end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
volumeMounts:
  - name: state
    mountPath: /var/lib/tasktally
  {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}
