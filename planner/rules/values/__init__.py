"""Rules on the user's Helm values."""
