"""Rules on what a sync does: order, hooks, pruning, drift."""
