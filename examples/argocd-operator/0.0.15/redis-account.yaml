apiVersion: v1
kind: ServiceAccount
metadata:
  name: argocd-redis-ha
