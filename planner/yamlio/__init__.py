"""Reading YAML as Kubernetes does, and editing it in place."""
