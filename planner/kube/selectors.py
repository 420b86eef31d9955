"""Label selectors."""

from planner.yamlio.fields import Body, Json, mapping, mappings, sequence, string, strings


def selects(selector: Json, labels: Body) -> bool:
    """An empty or absent selector selects everything."""
    if any(labels.get(key) != value for key, value in mapping(selector, "matchLabels").items()):
        return False
    for term in mappings(selector, "matchExpressions"):
        key, operator = string(term, "key"), string(term, "operator")
        present = key in labels
        listed = present and labels[key] in sequence(term, "values")
        holds = {"In": listed, "NotIn": not listed, "Exists": present, "DoesNotExist": not present}
        if not holds.get(operator, False):
            return False
    return True


def keys_of(selector: Json) -> set[str]:
    terms = mappings(selector, "matchExpressions")
    return {*mapping(selector, "matchLabels"), *(string(term, "key") for term in terms)}


def terms_of(selector: Json) -> list[tuple[str, str, frozenset[str]]]:
    """Each demand as its key, operator and values."""
    labels = mapping(selector, "matchLabels")
    return [(key, "In", frozenset([str(value)])) for key, value in labels.items()] + [
        (string(term, "key"), string(term, "operator"), frozenset(strings(term, "values")))
        for term in mappings(selector, "matchExpressions")
    ]


def implies(selector: Json, other: Json) -> bool:
    """Whether the other one selects all that this one does."""

    def holds(key: str, operator: str, values: frozenset[str]) -> bool:
        own = [(how, listed) for name, how, listed in terms_of(selector) if name == key]
        if operator == "In":
            return any(how == "In" and listed <= values for how, listed in own)
        if operator == "NotIn":
            return any(
                how == "DoesNotExist"
                or (how == "In" and listed.isdisjoint(values))
                or (how == "NotIn" and listed >= values)
                for how, listed in own
            )
        return any(how == operator or (how, operator) == ("In", "Exists") for how, _ in own)

    return all(holds(*term) for term in terms_of(other))


def described(selector: Json) -> str:
    """As for `kubectl --selector`. Empty for one that selects everything."""

    def written(key: str, operator: str, values: frozenset[str]) -> str:
        if operator == "In" and len(values) == 1:
            return f"{key}={min(values)}"
        if values:
            return f"{key} {operator.lower()} ({','.join(sorted(values))})"
        return f"!{key}" if operator == "DoesNotExist" else key

    return ",".join(written(*term) for term in terms_of(selector))
