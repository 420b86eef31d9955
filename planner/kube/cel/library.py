"""The functions that Kubernetes adds to CEL, by signature: `RECEIVER#name(ARGUMENTS) RESULT`.

A quantity, an address, a URL, a version and a format are each a map of one key, so that `==` works.
"""

import ipaddress
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from semver import Version

from planner.kube.cel.evaluator import evaluate
from planner.kube.quantity import quantity
from planner.kube.server import field_rules
from planner.yamlio.fields import Body, Json

_CAPTURE = re.compile(r"(\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\])|\((?:\?P?<\w+>|(?!\?))")
_FORMATS = {
    "dns1123Label": field_rules.DNS_LABEL,
    "dns1123Subdomain": field_rules.DNS_NAME,
    "dns1035Label": field_rules.DNS_LABEL._replace(pattern="[a-z](?:[-a-z0-9]*[a-z0-9])?"),
    "qualifiedName": field_rules.LABEL_KEY,
    "labelValue": field_rules.LABEL_VALUE,
    "uuid": field_rules.Form("(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", 36, "a UUID"),
}


def _amount(text: str) -> Decimal:
    if (amount := quantity(text)) is None or text != text.strip():
        raise ValueError
    return amount


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    if "%" in text or getattr(address, "ipv4_mapped", None):
        raise ValueError
    return address


def _block(text: str) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface:
    address, _, length = text.partition("/")
    if not re.fullmatch("0|[1-9][0-9]*", length):
        raise ValueError
    return ipaddress.ip_interface(f"{_address(address)}/{length}")


def _url(text: str) -> str:
    """Go's `ParseRequestURI`: an absolute URL, or an absolute path."""
    parts = urlsplit(text)
    host = parts.netloc.rpartition("@")[2]
    is_absolute = text.startswith("/") or text == "*" or re.match(r"[a-zA-Z][-+.a-zA-Z0-9]*:", text)
    is_host = re.fullmatch(r"(\[.*\]|[^ :\\^`{|}]*(:[^ \\^`{|}]*)??)(:[0-9]*)?", host)
    has_port = ":" not in host.rpartition("]")[2] or re.search(":[0-9]*$", host)
    is_escaped = not re.search("%(?![0-9a-fA-F]{2})", parts.netloc + parts.path)
    if not (is_absolute and is_host and has_port and is_escaped) or re.search("[\0-\37\177]", text):
        raise ValueError
    return text


def _version(text: str, normalize: bool = False) -> Version:
    if normalize:
        numbers, rest = re.split("(?=[-+])|$", text.removeprefix("v"), maxsplit=1)
        text = re.sub(r"\b0+(?=[0-9])", "", numbers) + rest
    return Version.parse(text, optional_minor_and_patch=normalize)


_PARSERS: dict[str, Callable[..., Any]] = {
    "quantity": _amount,
    "ip": _address,
    "cidr": _block,
    "url": _url,
    "semver": _version,
}


def _make(form: str, *given: Any) -> Body:
    try:
        parsed = _PARSERS[form](*given)
    except ValueError:
        raise ValueError(f"not a valid {form}") from None
    return {form: str(parsed.normalize() if form == "quantity" else parsed)}


def _is_valid(form: str, *given: Any) -> bool:
    try:
        return bool(_make(form, *given))
    except ValueError:
        return False


def _open(value: Body | str | int, form: str = "") -> Any:
    """What a map stands for. A text is first made into that `form`."""
    if isinstance(value, int):
        return Decimal(value)
    ((form, text),) = (_make(form, value) if isinstance(value, str) else value).items()
    return Decimal(text) if form == "quantity" else _PARSERS[form](text)


def _compare(one: Body, other: Body) -> int:
    return int(_open(one) > _open(other)) - int(_open(one) < _open(other))


def _sum(sign: int, one: Body, other: Body | int) -> Body:
    return {"quantity": str((_open(one) + sign * _open(other)).normalize())}


def _is_whole(value: Body) -> bool:
    return bool(_open(value) == int(_open(value)) and abs(_open(value)) < 2**63)


def _whole(value: Body) -> int:
    if not _is_whole(value):
        raise ValueError("not a valid integer")
    return int(_open(value))


def _contains_block(outer: Body, inner: Body | str) -> bool:
    wide, narrow = _open(outer).network, _open(inner, "cidr").network
    return bool(narrow[0] in wide and narrow[-1] in wide)


def _is_global_unicast(value: Body) -> bool:
    address = _open(value)
    special = (address.is_unspecified, address.is_loopback, address.is_multicast)
    return not (any(special) or address.is_link_local or str(address) == "255.255.255.255")


def _is_link_local_multicast(value: Body) -> bool:
    return bool(re.match(r"224\.0\.0\.|ff.2:", value["ip"]))


def _host(value: Body) -> str:
    return str(urlsplit(value["url"]).netloc.rpartition("@")[2])


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    """By the evaluator's RE2, which takes linear time. It would return a group, so none is left."""
    plain = _CAPTURE.sub(lambda found: found[1] or "(?:", pattern)
    found: list[str] = evaluate("regex.extractAll(self, oldSelf)", {"self": text, "oldSelf": plain})
    return found if most < 0 else found[:most]


def _index(last: bool, items: list[Json], item: Json) -> int:
    places = [number for number, other in enumerate(items) if other == item] or [-1]
    return places[-1 if last else 0]


def _extreme(pick: Callable[[list[Json]], Json], items: list[Json]) -> Json:
    if not items:
        raise ValueError("out of range")
    return pick(items)


def _format_errors(named: Body, text: str) -> list[str]:
    name = named["format"]
    form = _FORMATS[name.removesuffix("Prefix")]
    is_cut = name.endswith("Prefix") and len(text) > 1 and text.endswith("-")
    return [] if form.fits(text[:-1] + "a" if is_cut else text) else [f"must be {form.called}"]


_CHECKS = {"quantity": "Quantity", "ip": "IP", "cidr": "CIDR", "url": "URL", "semver": "Semver"}
_PREFIXES = [f"{name}Prefix" for name in _FORMATS if name.startswith("dns")]

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"{form}(string) map": partial(_make, form) for form in _PARSERS},
    **{f"is{name}(string) bool": partial(_is_valid, form) for form, name in _CHECKS.items()},
    "semver(string bool) map": partial(_make, "semver"),
    "isSemver(string bool) bool": partial(_is_valid, "semver"),
    "string(map) string": lambda value: value.get("ip") or value["cidr"],
    "list#isSorted() bool": lambda items: all(a <= b for a, b in pairwise(items)),
    "list#sum() dyn": sum,
    "list#min() dyn": partial(_extreme, min),
    "list#max() dyn": partial(_extreme, max),
    **{
        f"list#{name}({item}) int": partial(_index, name != "indexOf")
        for name in ("indexOf", "lastIndexOf")
        for item in ("string", "int", "double", "bool")
    },
    "string#find(string) string": lambda text, pattern: [*_find_all(text, pattern), ""][0],
    "string#findAll(string) list": _find_all,
    "string#findAll(string int) list": _find_all,
    "map#compareTo(map) int": _compare,
    "map#isGreaterThan(map) bool": lambda one, other: _compare(one, other) > 0,
    "map#isLessThan(map) bool": lambda one, other: _compare(one, other) < 0,
    **{f"map#add({other}) map": partial(_sum, 1) for other in ("map", "int")},
    **{f"map#sub({other}) map": partial(_sum, -1) for other in ("map", "int")},
    "sign(map) int": lambda value: int(_open(value).compare(0)),
    "map#isInteger() bool": _is_whole,
    "map#asInteger() int": _whole,
    "map#asApproximateFloat() double": lambda value: float(_open(value)),
    "map#major() int": lambda value: _open(value).major,
    "map#minor() int": lambda value: _open(value).minor,
    "map#patch() int": lambda value: _open(value).patch,
    "ip.isCanonical(string) bool": lambda text: _make("ip", text)["ip"] == text,
    "map#family() int": lambda value: _open(value).version,
    "map#isUnspecified() bool": lambda value: _open(value).is_unspecified,
    "map#isLoopback() bool": lambda value: _open(value).is_loopback,
    "map#isLinkLocalUnicast() bool": lambda value: _open(value).is_link_local,
    "map#isLinkLocalMulticast() bool": _is_link_local_multicast,
    "map#isGlobalUnicast() bool": _is_global_unicast,
    **{
        f"map#containsIP({inner}) bool": lambda outer, ip: _open(ip, "ip") in _open(outer).network
        for inner in ("map", "string")
    },
    **{f"map#containsCIDR({inner}) bool": _contains_block for inner in ("map", "string")},
    "map#ip() map": lambda value: {"ip": str(_open(value).ip)},
    "map#masked() map": lambda value: {"cidr": str(_open(value).network)},
    "map#prefixLength() int": lambda value: _open(value).network.prefixlen,
    "map#getScheme() string": lambda value: urlsplit(value["url"]).scheme,
    "map#getHost() string": _host,
    "map#getHostname() string": lambda value: re.sub(":[0-9]*$", "", _host(value)).strip("[]"),
    "map#getPort() string": lambda value: [*re.findall(":([0-9]*)$", _host(value)), ""][0],
    "map#getEscapedPath() string": lambda v: quote(urlsplit(v["url"]).path, "/%$&+,:;=@!'()*[]"),
    "map#getQuery() map": lambda value: parse_qs(urlsplit(value["url"]).query, True),
    **{f"format.{name}() map": partial(dict, format=name) for name in (*_FORMATS, *_PREFIXES)},
    "map#formatErrors(string) list": _format_errors,
}
