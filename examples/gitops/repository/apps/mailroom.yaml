apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: mailroom
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: mail
  source:
    repoURL: https://git.example.com/platform/gitops.git
    path: charts/mailroom/1.0.0
    targetRevision: HEAD
    helm:
      valueFiles: [/charts/mailroom/values.yaml]
  syncPolicy:
    automated: {prune: true}
