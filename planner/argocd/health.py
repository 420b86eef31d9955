"""Which kinds Argo CD has a health check for. No other kind ever holds up a wave.

health.json lists the bundled checks by the Argo CD version that first has them (2.14 for older).
"""

import json
from functools import cache
from pathlib import Path

from planner.argocd.installation import Version
from planner.argocd.policy import SyncPolicy
from planner.common import globs
from planner.kube.kinds import Kind


def has_health(kind: Kind, policy: SyncPolicy) -> bool:
    return _checked(kind, max(policy.argocd, (2, 14)), policy.health_checks)


@cache
def _checked(kind: Kind, argocd: Version, custom: tuple[Kind, ...]) -> bool:
    patterns = [*custom, *(pattern for since, pattern in _bundled() if since <= argocd)]
    return any(
        globs.matches(kind[0], group) and globs.matches(kind[1], name)
        for group, name in patterns
        if (group, name) == kind or "*" in group + name
    )


@cache
def _bundled() -> list[tuple[tuple[int, ...], Kind]]:
    table = json.loads(Path(__file__).with_name("health.json").read_bytes())
    return [
        (tuple(map(int, since.split("."))), (group, name))
        for since, groups in table.items()
        for group, names in groups.items()
        for name in names
    ]
