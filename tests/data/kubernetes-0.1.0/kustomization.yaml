# kubectl apply -k contrib/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tasktally
resources:
  - namespace.yaml
  - rbac.yaml
  - service.yaml
  - statefulset.yaml
labels:
  - pairs:
      app.kubernetes.io/name: tasktally
    includeSelectors: true
images:
  # No image is published. Build one from contrib/docker, and name it here.
  - name: tasktally
    newName: localhost/tasktally
    newTag: latest
