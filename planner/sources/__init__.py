"""Where versions come from: a folder, Git, a Helm repository, OCI, or a URL."""
