"""What differs between the two versions."""
