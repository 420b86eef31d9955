"""A rehearsal in which a real Argo CD does the sync."""
