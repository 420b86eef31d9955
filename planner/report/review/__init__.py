"""The report on many Applications: a pull request, or a checkout."""
