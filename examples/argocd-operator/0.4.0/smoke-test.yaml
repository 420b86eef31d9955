apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  annotations:
    argocd.argoproj.io/hook: PostSync
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: probe
          image: registry.example.com/curl:8.10
          args: [--fail, --cacert, /tls/ca.crt, "https://prd-server.argocd.svc/healthz"]
          volumeMounts:
            - {name: tls, mountPath: /tls}
      volumes:
        - name: tls
          secret: {secretName: argocd-server-tls}
