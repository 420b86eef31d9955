"""How alike two objects' names and contents are, from 0 to 1."""

import re

from planner.argocd.diff import Delta
from planner.kube import kinds, secrets
from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import leaves, mappings, strings

_SEPARATORS = re.compile(r"[-:._]+")
_HASH = re.compile(r"(?=.*[0-9])[0-9a-z]{5,}|[bcdfghkmt]{10}|v?[0-9]+")
_GENERATED = re.compile(r"[2456789bcdfghkmt]{10}|(?=.*[0-9])[0-9a-f]{7,}")


def tokens(name: str) -> list[str]:
    return _SEPARATORS.split(name)


def has_generated_name(resource: Resource) -> bool:
    """Named by a hash of its content, so that nobody outside can hold the name."""
    parts = tokens(resource.id.name)
    return len(parts) > 1 and bool(_GENERATED.fullmatch(parts[-1]))


def is_affixed(first: str, second: str) -> bool:
    """Whether one is the other with a prefix, a suffix or both."""
    one, other = (f"-{'-'.join(tokens(name))}-" for name in (first, second))
    return first != second and (one in other or other in one)


def same_stem(first: str, second: str) -> bool:
    """The same name but for a hash or a number at its end."""
    (*stem, one), (*other_stem, other) = tokens(first), tokens(second)
    return bool(stem and stem == other_stem and _HASH.fullmatch(one) and _HASH.fullmatch(other))


@per_resource
def name_words(resource: Resource) -> frozenset[str]:
    return frozenset(word.removesuffix("s") for word in tokens(resource.id.name))


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0


def content_overlap(old: Resource, new: Resource) -> float:
    """Where an object has its own name, as in a selector, that may follow a rename or stay."""
    following = overlap(traits(old), traits(new))
    if following == 1:
        return following
    return max(following, overlap(_literal_traits(old), _literal_traits(new)))


@per_resource
def traits(resource: Resource) -> frozenset[str]:
    """What the object says, apart from its metadata, its own name and image tags."""
    return _traits(resource, own_name_as="@")


@per_resource
def _literal_traits(resource: Resource) -> frozenset[str]:
    return _traits(resource, own_name_as=resource.id.name)


def _traits(resource: Resource, own_name_as: str) -> frozenset[str]:
    body, own = resource.body, resource.id.name
    if resource.type == kinds.SECRET:
        return frozenset(secrets.entries(resource))
    if resource.id.group == kinds.RBAC and "rules" in body:
        return frozenset(
            f"{name} {verb}"
            for rule in mappings(body, "rules")
            for name in strings(rule, "resources") + strings(rule, "nonResourceURLs")
            for verb in strings(rule, "verbs")
        )
    found = set()
    left_out = ("apiVersion", "kind", "metadata", "status")
    content = {key: value for key, value in body.items() if key not in left_out}
    for path, value in leaves(content):
        if path[-1] != "image" and value is not None and not Delta(path, 0, 0).is_stamp:
            key = ".".join(step for step in path[-3:] if isinstance(step, str))
            found.add(f"{key}={str(value).replace(own, own_name_as)}")
    if resource.type == kinds.CONFIG_MAP:
        found |= {str(path[:2]) for path, _ in leaves(content)}
    return frozenset(found)
