"""Compares the planner's verdict on an update with a real API server's."""
