apiVersion: v1
kind: ServiceAccount
metadata:
  name: tasktally
---
# Only pods are needed to count. Without one of the others, tasktally says what it cannot tell.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tasktally
rules:
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # Its UID tells whether a state file is of this cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tasktally
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tasktally
subjects:
  - kind: ServiceAccount
    name: tasktally
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tasktally-leader
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tasktally-leader]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tasktally-leader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tasktally-leader
subjects:
  - kind: ServiceAccount
    name: tasktally
