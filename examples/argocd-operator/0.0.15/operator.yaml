apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: argocds.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: ArgoCD, plural: argocds}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argocd-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argocd-operator
rules:
  - apiGroups: [argoproj.io]
    resources: [argocds, argocds/status]
    verbs: [get, list, watch, update]
  - apiGroups: ["", apps]
    resources: [serviceaccounts, services, deployments, statefulsets]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: argocd-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argocd-operator}
subjects:
  - {kind: ServiceAccount, name: argocd-operator}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-operator
spec:
  selector:
    matchLabels: {app: argocd-operator}
  template:
    metadata:
      labels: {app: argocd-operator}
    spec:
      serviceAccountName: argocd-operator
      containers:
        - name: manager
          image: registry.example.com/argocd-operator:0.0.15
