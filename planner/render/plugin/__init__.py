"""Config management plugins that planner.yaml gives a command for."""
