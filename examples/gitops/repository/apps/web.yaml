apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: web
  namespace: argocd
spec:
  generators:
    - list:
        elements: [{cluster: east}, {cluster: west}]
  template:
    metadata:
      name: "web-{{cluster}}"
    spec:
      project: default
      destination:
        name: "{{cluster}}"
        namespace: web
      source:
        repoURL: https://git.example.com/platform/gitops.git
        path: web
        targetRevision: HEAD
      syncPolicy:
        automated: {prune: true}
