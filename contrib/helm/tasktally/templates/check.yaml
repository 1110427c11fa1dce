# `helm test` runs this. It lacks the copies' labels, so that no Service or budget takes it for one.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "tasktally.name" . }}-check
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: tasktally-check
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
    {{- include "tasktally.podLabels" . | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook" "test") .Values.podAnnotations | toYaml | nindent 4 }}
spec:
  {{- include "tasktally.podSpec" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - {{- include "tasktally.container" . | nindent 6 }}
      args: {{- prepend (include "tasktally.options" . | fromJsonArray) "check" | toYaml | nindent 8 }}
  volumes:
    - name: state
      emptyDir: {}
    {{- with .Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
