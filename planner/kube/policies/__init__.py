"""Admission policies: which writes they see, and what they make of them."""
