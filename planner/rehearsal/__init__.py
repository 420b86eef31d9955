"""A throw-away control plane, and Argo CD's sync replayed on it."""
