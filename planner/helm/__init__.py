"""A chart, its render, and its values: where each is set, and what it changes."""
