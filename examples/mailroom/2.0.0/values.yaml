server:
  replicas: 1
serviceAccount:
  annotations: {}
migration:
  annotations: {}
