"""The two sides of a pull request, and the Applications that it affects."""
