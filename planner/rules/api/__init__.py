"""Rules on what the API server serves and accepts."""
