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
    path: charts/mailroom
    targetRevision: 1.0.0
    helm:
      valuesObject:
        # Two are not enough on Mondays.
        replicaCount: 3
  syncPolicy:
    automated: {prune: true}
