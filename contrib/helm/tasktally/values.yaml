image:
  # Required. No image is published, so build one from contrib/docker and push it to your registry.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The tag `cluster` of every series. Without it, DogStatsD gets the start of kube-system's UID, and
# Prometheus gets no such label.
clusterName: ""

# One copy leads, and the others stand by.
replicas: 2
# The copies run on different nodes, unless the cluster has only one that takes them.
distinctNodes: true

# The namespaces to watch, and the only ones whose pods it may read. By default all.
namespaces: []

datadog:
  enabled: false
  # Where the Agent takes DogStatsD, as in udp://datadog-agent.datadog.svc:8125. By default the
  # chart looks for the Agent's Service, and failing that asks Datadog's admission controller.
  url: ""

prometheus:
  enabled: false
  # With false, the copies are only annotated for scraping, as the Prometheus chart expects.
  operator: true
  # Where Prometheus runs, for the NetworkPolicy. By default the chart looks for it.
  namespace: ""
  # The labels of the ServiceMonitor and the PrometheusRule. By default those that Prometheus selects.
  labels: {}
  # How often it scrapes. By default 15 with the Operator, and else the Prometheus chart's 60.
  intervalSeconds: null
  rules: true
  # Where a browser reaches the page, for the links in alerts. The default is a port-forward's.
  pageURL: http://127.0.0.1:9102
  # A ConfigMap for Grafana's sidecar.
  dashboard: true

# Each copy's state file and history. Without a volume, they last only as long as its pod.
persistence:
  enabled: true
  size: 1Gi
  # By default the cluster's default class.
  storageClass: ""

# The page has no authentication and shows every namespace, so only Prometheus is let in.
networkPolicy:
  enabled: true
  # More peers to let in, such as an ingress controller, as in a NetworkPolicy's `from`.
  from: []

# More options, as in [--tag=env:prod, --events].
extraArgs: []
# More variables, as in a container's `env`.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 256Mi

# On OpenShift, which picks the IDs itself, set the three of them to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
fullnameOverride: ""
