"""What differs between two versions: matching, renames, changed fields."""
