"""IP addresses and blocks, as the API server reads them."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

Network = IPv4Network | IPv6Network


def block(text: str) -> Network | None:
    """None unless it has a length. Leading zeros, and bits beyond the mask, are let through."""
    if not re.fullmatch(r"[0-9a-fA-F.:]+/[0-9]+", text):
        return None
    try:
        return ip_network(re.sub(r"\b0+(?=[0-9])", "", text), strict=False)
    except ValueError:
        return None


def is_loose(text: str) -> bool:
    """An address or a block that only older releases accept."""
    try:
        ip_network(text)
    except ValueError:
        return True
    return text.lower().startswith("::ffff:")
