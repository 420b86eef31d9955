"""Whether `helm dependency build`, which Argo CD runs, accepts a chart's lock file."""

import hashlib
import json
from pathlib import Path

from planner.common import versions
from planner.sources.chart_archives import metadata
from planner.yamlio.fields import Body, mappings, string
from planner.yamlio.writer import as_text

#: In the order in which Helm writes them into what it hashes. The first and third always.
_FIELDS = "name version repository condition tags enabled import-values alias".split()
_ESCAPED = str.maketrans({sign: f"\\u{ord(sign):04x}" for sign in "<>&"})


def lock_of(folder: Path) -> Body:
    return metadata(folder, "Chart.lock") or metadata(folder, "requirements.lock")


def is_stale(folder: Path, wanted: list[Body]) -> bool:
    if not (lock := lock_of(folder)):
        return False
    locked = mappings(lock, "dependencies")
    has_alias = any(string(entry, "repository").startswith(("@", "alias:")) for entry in wanted)
    if not has_alias and metadata(folder).get("apiVersion") == "v2":
        return lock.get("digest") != digest(wanted, locked)
    # The digest then depends on the user's Helm settings, or was made by Helm 2.
    return len(locked) != len(wanted) or not all(
        one.get("name") == other.get("name")
        and versions.satisfies(as_text(other.get("version")), as_text(one.get("version")) or "*")
        for one, other in zip(wanted, locked, strict=True)
    )


def digest(*sides: list[Body]) -> str:
    def written(entry: Body) -> Body:
        entry = json.loads(json.dumps(entry, sort_keys=True))
        always = {key: string(entry, key) for key in ("name", "repository")}
        return {k: always.get(k, entry.get(k)) for k in _FIELDS if k in always or entry.get(k)}

    listed = [[written(entry) for entry in side] for side in sides]
    text = json.dumps(listed, separators=(",", ":"), ensure_ascii=False).translate(_ESCAPED)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
