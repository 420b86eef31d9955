apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: prd-ca
spec:
  isCA: true
  commonName: prd-ca
  secretName: prd-ca
  issuerRef: {name: selfsigned}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: prd-ca
spec:
  ca: {secretName: prd-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: prd-server
spec:
  dnsNames: [prd-server.argocd.svc]
  secretName: argocd-server-tls
  issuerRef: {name: prd-ca}
