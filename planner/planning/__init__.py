"""Gathers the evidence, runs the stages and orders the steps."""
