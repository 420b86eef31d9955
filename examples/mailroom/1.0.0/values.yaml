replicaCount: 1
serviceAccount:
  annotations: {}
