"""What Argo CD does: order, hooks, health, sync options, ignoreDifferences."""
