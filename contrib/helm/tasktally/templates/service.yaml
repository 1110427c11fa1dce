# The page and /api/v1, from a copy that is in sync.
apiVersion: v1
kind: Service
metadata: {{- include "tasktally.metadata" . | nindent 2 }}
spec:
  selector: {{- include "tasktally.selector" . | nindent 4 }}
  # Each copy has a history of its own.
  sessionAffinity: ClientIP
  ports:
    - name: http
      port: 9102
      targetPort: http
---
# Every copy, for Prometheus. One that is blind or stopping must still be scraped.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tasktally.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tasktally.labels" . | nindent 4 }}
  {{- if and .Values.prometheus.enabled (not .Values.prometheus.operator) }}
  annotations:
    prometheus.io/scrape: "true"
  {{- end }}
spec:
  selector: {{- include "tasktally.selector" . | nindent 4 }}
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: metrics
      port: 9102
      targetPort: http
{{- if .Values.networkPolicy.enabled }}
{{- $peers := .Values.networkPolicy.from }}
{{- if .Values.prometheus.enabled }}
{{- $namespace := first (include "tasktally.prometheus" . | fromJson).namespaces }}
{{- $peers = append $peers (dict "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" $namespace))) }}
{{- end }}
---
# The kubelet's probes and `kubectl port-forward` pass any policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tasktally.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tasktally.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with no peers would let everyone in. */}}
  {{- with $peers }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports:
        - port: 9102
  {{- end }}
{{- end }}
