"""Looks a program up: in its registry, its Git repository, and its forge's releases."""
