"""Sets the planner's plans beside what a real Argo CD does."""
