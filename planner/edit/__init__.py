"""What `apply` and `migrate` write into the user's files: patches, versions and values."""
