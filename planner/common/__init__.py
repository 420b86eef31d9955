"""Errors, text, versions and globs: small and pure, for every layer."""
