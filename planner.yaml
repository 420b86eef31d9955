format_version: 1
kube-version: "1.34"
default:
  source: examples/argocd-operator
  live: examples/argocd-operator/live.yaml
  namespace: argocd
