"""The steps that rules of several families prescribe."""
