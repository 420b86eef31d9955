"""Rules on what the pods and their clients meet once the sync is done."""
