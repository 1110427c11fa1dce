# The page and /api/v1, from a copy that is in sync. They have no authentication, so keep them
# inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: tasktally
spec:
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
  name: tasktally-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: metrics
      port: 9102
      targetPort: http
