"""A kustomization with other versions of its charts, its remote files and its images.

A pin leads from a chart's name to a version, from a URL to a URL, or from `image_key` to a tag.
"""

from collections.abc import Mapping

from planner.kube.images import Image
from planner.yamlio.fields import Body, leaves, mappings, put, string
from planner.yamlio.writer import as_text


def repinned(pins: Mapping[str, str], body: Body) -> Body:
    for at, value in list(leaves(body)):
        if isinstance(value, str) and "/" in value and value in pins:
            body = put(body, at, pins[value])
    entries = mappings(body, "images")
    now = [_retagged(entry, pins) for entry in entries]
    return with_chart_versions(
        pins, "helmCharts", {**body, "images": now} if now != entries else body
    )


def with_chart_versions(pins: Mapping[str, str], key: str, body: Body) -> Body:
    """For the charts that it lists under `key`."""
    entries = mappings(body, key)
    now = [{**e, "version": pins[e["name"]]} if e.get("name") in pins else e for e in entries]
    return {**body, key: now} if now != entries else body


def image_of(entry: Body) -> Image:
    """What an entry of `images` sets."""
    tag, _, digest = as_text(entry.get("newTag")).partition("@")
    name = string(entry, "newName") or string(entry, "name")
    return Image(Image.parse(name).repository, tag, digest or string(entry, "digest"))


def image_key(image: Image) -> str:
    return f"image {image.shown()}"


def _retagged(entry: Body, pins: Mapping[str, str]) -> Body:
    """The pin's tag ends in `@` and a digest if the old one has a digest."""
    if not (new := pins.get(image_key(image_of(entry)))):
        return entry
    tag, _, digest = new.partition("@")
    return entry | ({"newTag": tag, "digest": digest} if entry.get("digest") else {"newTag": new})
