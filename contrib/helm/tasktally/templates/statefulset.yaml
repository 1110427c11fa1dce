{{- $persistence := .Values.persistence -}}
{{- /* Where no volume can ever come, the pods would wait without a word. */ -}}
{{- if and $persistence.enabled (not $persistence.storageClass) .Release.IsInstall (lookup "v1" "Namespace" "" "kube-system") -}}
  {{- $hasDefault := false -}}
  {{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items -}}
    {{- $hasDefault = or $hasDefault (regexMatch `is-default-class":"true"` (toJson .metadata.annotations)) -}}
  {{- end -}}
  {{- if not (or $hasDefault (lookup "v1" "PersistentVolume" "" "").items) -}}
    {{- fail "The cluster has no default storage class. Set persistence.storageClass, or persistence.enabled=false" -}}
  {{- end -}}
{{- end -}}
{{- /* An update begins with the last pod, even if that is the only one alive. */ -}}
{{- if and (not $persistence.enabled) (eq (int .Values.replicas) 2) -}}
  {{- $first := printf "%s-0" (include "tasktally.name" .) -}}
  {{- with dig "spec" "nodeName" "" (lookup "v1" "Pod" .Release.Namespace $first) -}}
    {{- $isReady := false -}}
    {{- range dig "status" "conditions" list (lookup "v1" "Node" "" .) -}}
      {{- $isReady = or $isReady (and (eq .type "Ready") (eq .status "True")) -}}
    {{- end -}}
    {{- if not $isReady -}}
      {{- fail (printf "The node %s is not ready, so an upgrade would restart the only living copy, which has no volume to resume from. First run: kubectl delete pod --force -n %s %s" . $.Release.Namespace $first) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "tasktally.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "tasktally.name" . }}-metrics
  # With the default policy, a pod that never became ready would hold up the other.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "tasktally.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tasktally.selector" . | nindent 8 }}
        {{- include "tasktally.podLabels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tasktally.podSpec" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add 30 (include "tasktally.scrapeWait" .) }}
      topologySpreadConstraints:
        {{- range $key, $isStrict := dict "kubernetes.io/hostname" .Values.distinctNodes "topology.kubernetes.io/zone" false }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ ternary "DoNotSchedule" "ScheduleAnyway" $isStrict }}
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {{- include "tasktally.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - {{- include "tasktally.container" . | nindent 10 }}
          args: {{- prepend (include "tasktally.options" . | fromJsonArray) "run" | toYaml | nindent 12 }}
          ports:
            - name: http
              containerPort: 9102
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 8
            # A new copy must have watched for a while, and been scraped, before the other stops.
            # minReadySeconds would not do: a drain ignores it, and so can a parallel update.
            successThreshold: {{ div (include "tasktally.scrapeInterval" .) 2 | add 6 }}
          # Not /readyz, since a restart would not mend an API server that is down.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
      {{- with concat (ternary list (list (dict "name" "state" "emptyDir" dict)) $persistence.enabled) .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- if $persistence.enabled }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote $persistence.size }}
  {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tasktally.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A copy that cannot read the cluster protects nothing, and must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tasktally.selector" . | nindent 6 }}
{{- end }}
