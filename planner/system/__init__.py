"""Processes, signals, HTTP, files, scratch space and the cache."""
