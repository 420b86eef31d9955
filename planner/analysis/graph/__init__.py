"""What needs what, and the waves that follow from it."""
