"""What a new schema refuses."""
