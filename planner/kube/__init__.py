"""Kubernetes objects: reading them, their kinds, defaults and references."""
