# For the Prometheus Operator. It finds the copies of ../kubernetes; the Helm chart has its own.
# Add the labels by which your Prometheus selects its monitors; kube-prometheus-stack wants `release`.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tasktally
  namespace: tasktally
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tasktally
  endpoints:
    - port: metrics
      interval: 15s
      # Otherwise `namespace` is tasktally's own on every series, and not that of the job.
      honorLabels: true
