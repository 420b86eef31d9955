"""Kubernetes objects: their kinds, references, images and rights, and the API server's verdict."""
