# The page, /api/v1 and /metrics. They have no authentication, so keep them inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: tasktally
spec:
  # A tasktally that cannot read the cluster is not ready, and must still be able to say so.
  publishNotReadyAddresses: true
  ports:
    - name: http
      port: 9102
      targetPort: http
