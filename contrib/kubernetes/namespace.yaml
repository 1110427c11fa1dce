apiVersion: v1
kind: Namespace
metadata:
  name: tasktally
  labels:
    pod-security.kubernetes.io/enforce: restricted
