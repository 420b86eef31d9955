"""Which names are tried on GitHub."""

import pytest

from planner.kube.images import Image
from planner.upstream.tags import _guessed


@pytest.mark.parametrize(
    ("image", "is_public", "guess"),
    [
        ("acme/secret", False, None),
        ("quay.io/acme/secret", False, None),
        ("registry.example.com/acme/web", True, None),
        ("acme/web", True, "acme/web"),
        ("ghcr.io/acme/web", False, "acme/web"),
        ("traefik", False, "traefik/traefik"),
    ],
)
def test_github_learns_no_private_name(image, is_public, guess):
    found = list(_guessed(Image.parse(image), is_public))
    assert found == ([f"https://github.com/{guess}"] if guess else [])
