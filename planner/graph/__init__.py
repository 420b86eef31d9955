"""Who needs whom, what a sync trips on, and the waves that cure it."""
