{{/* For a Nomad template in the job that runs Prometheus; scrape-template.yml says how. */ -}}
- targets:
{{- range $service := "tasktally tasktally-usage" | split " " }}
{{- range nomadService $service }}
    - "{{ if .Address | regexMatch ":" }}[{{ .Address }}]{{ else }}{{ .Address }}{{ end }}:{{ .Port }}"
{{- end }}
{{- end }}
