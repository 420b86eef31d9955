"""The expressions in a CRD or a policy that a release of Kubernetes does not compile."""

import re
from collections.abc import Iterator

from planner.common.text import code, one_line, shorten
from planner.kube import kinds
from planner.kube.cel.evaluator import parses
from planner.kube.kinds import Kind
from planner.kube.server.refusal import Refusal
from planner.kube.server.schemas import CEL_RULES
from planner.yamlio.fields import Body, Json, get, mapping, mappings, select, string

TEXT = r"""\b[rR]'[^']*'|\b[rR]"[^"]*"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
#: A new expression may use each from one release after the one that brought it, so that the
#: cluster can be rolled back.
_FIRST = {
    29: r"\.\?|\[\?|\boptional\.\w+\(|(?<![\w.])(?:isQuantity|quantity)\(",
    30: r"(?<![\w.])sets\.\w+\(",
    31: r"(?<![\w.])(?:isIP|ip|isCIDR|cidr|ip\.isCanonical)\(",
    32: r"(?<![\w.])format\.\w+\(",
    33: r"\.(?:existsOne|transform\w+)\(|\.(?:all|exists)\((?=\s*\w+\s*,\s*\w+\s*,)",
    34: r"(?<![\w.])(?:isSemver|semver)\(",
    35: r"\.(?:distinct|flatten|slice|sort|sortBy)\(|(?<![\w.])lists\.range\(",
}


def refusals(kind: Kind, before: Body | None, new: Body, minor: int) -> Iterator[Refusal]:
    """An expression that the object has already is not compiled as a new one."""
    changed = dict.fromkeys(_expressions(kind, new, before or {})) if before != new else {}
    had = set(_expressions(kind, before, {})) if before and changed else set()
    for text in (text for text in changed if text not in had):
        rule = f"has the rule {code(shorten(one_line(text), 120))}"
        if first := _too_new(text, minor):
            yield Refusal("spec", f"{rule}, which needs Kubernetes 1.{first}")
        elif not parses(text):
            yield Refusal("spec", f"{rule}, which has a syntax error")


def _too_new(text: str, minor: int) -> int:
    bare = re.sub(TEXT, "", text)
    used = (first for first, sign in _FIRST.items() if first > minor and re.search(sign, bare))
    return max(used, default=0)


def _expressions(kind: Kind, body: Body, known: Body) -> Iterator[str]:
    """It may leave out those that `known` has in the same place."""
    if kind == kinds.CRD:
        for at, schema in select(body, "spec.versions[].schema.openAPIV3Schema"):
            yield from rules_in(mapping(schema), get(known, *at))
    elif kind == kinds.ADMISSION_POLICY:
        yield from (str(text) for _, text in select(body, "spec.*[].expression"))


def rules_in(schema: Body, known: Json = None) -> Iterator[str]:
    """But for the parts that are as in `known`."""
    waiting = [(schema, known)]
    for node, same in waiting:
        if type(node) is not dict or node == same:
            continue
        if CEL_RULES in node:
            yield from (string(rule, "rule") for rule in mappings(node, CEL_RULES))
        waiting += ((node[k], get(same, k)) for k in ("items", "additionalProperties") if k in node)
        if "properties" in node:
            others = mapping(same, "properties")
            waiting += ((s, others.get(name)) for name, s in mapping(node, "properties").items())
