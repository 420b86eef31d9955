"""Rules on the program inside an image."""
