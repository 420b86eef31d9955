"""Operator bundles, and how OLM installs them."""
