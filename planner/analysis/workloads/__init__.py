"""What pods need in order to start, and what they do to their data."""
