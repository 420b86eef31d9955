"""What each command does, from its flags to its result."""
