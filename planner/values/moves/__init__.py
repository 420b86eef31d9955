"""Which values a release loses, and the edits that bring them back."""
