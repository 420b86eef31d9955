"""A plan's patches, written into the user's files."""
