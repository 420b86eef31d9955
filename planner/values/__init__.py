"""What a new chart does to the user's Helm values, found by trial renders."""
