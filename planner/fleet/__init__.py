"""Finds the Applications of a repository, and the files that each one reads."""
