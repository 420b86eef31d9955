# What the operator made for the instance prd.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: prd-argocd-redis-ha
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, name: prd, uid: model-of-prd}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: prd-argocd-server
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, name: prd, uid: model-of-prd}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prd-redis-ha-haproxy
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, name: prd, uid: model-of-prd}
spec:
  selector:
    matchLabels: {app: prd-redis-ha-haproxy}
  template:
    metadata:
      labels: {app: prd-redis-ha-haproxy}
    spec:
      serviceAccountName: argocd-redis-ha
      containers:
        - name: haproxy
          image: registry.example.com/haproxy:2.0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: prd-redis-ha-server
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, name: prd, uid: model-of-prd}
spec:
  selector:
    matchLabels: {app: prd-redis-ha-server}
  template:
    metadata:
      labels: {app: prd-redis-ha-server}
    spec:
      serviceAccountName: argocd-redis-ha
      containers:
        - name: redis
          image: registry.example.com/redis:5.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prd-server
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ArgoCD, name: prd, uid: model-of-prd}
spec:
  selector:
    matchLabels: {app: prd-server}
  template:
    metadata:
      labels: {app: prd-server}
    spec:
      serviceAccountName: prd-argocd-server
      containers:
        - name: argocd
          image: registry.example.com/argocd:2.0
