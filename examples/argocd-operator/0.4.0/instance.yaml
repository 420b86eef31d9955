apiVersion: argoproj.io/v1alpha1
kind: ArgoCD
metadata:
  name: prd
spec:
  ha: {enabled: true}
