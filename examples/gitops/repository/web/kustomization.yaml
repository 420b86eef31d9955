resources:
  - deployment.yaml
images:
  - name: registry.example.com/web
    newTag: 3.1.0
