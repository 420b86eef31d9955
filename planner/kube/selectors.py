"""Label selectors."""

from planner.yamlio.fields import Body, Json, mapping, mappings, sequence, string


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
