"""From keys of the values to the rendered fields that they decide."""
