"""Input made into values: files, Helm, Kustomize, Git, OLM, Applications, a cluster, guides."""
