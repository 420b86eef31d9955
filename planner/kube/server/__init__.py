"""What the API server does with a manifest: merge, default, validate, refuse."""
