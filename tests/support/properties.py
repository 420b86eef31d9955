"""How many examples a property test gets."""

from hypothesis import settings

#: What the profile "seeded" has. The profile "quick" has a tenth.
USUAL = 100


def examples(number):
    return settings(max_examples=number * settings.default.max_examples // USUAL)
