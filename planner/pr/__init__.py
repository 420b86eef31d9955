"""The Applications that a branch changes, and the comment that reports on them."""
