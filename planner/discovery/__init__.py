"""Finds the Applications of a repository, and what they read and need of each other."""
