"""Runs the rules on an upgrade, settles the patches, and orders the steps."""
