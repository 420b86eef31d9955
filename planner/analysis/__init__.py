"""What follows from an upgrade: changes, renames, dependencies, the sync, admission."""
