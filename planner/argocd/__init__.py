"""Applications and ApplicationSets, and what a sync does: order, hooks, health, pruning, diffs."""
