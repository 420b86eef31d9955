"""python -m tests.differential PAIRS [SEED]"""

import sys

from planner.yamlio.fields import dotted, leaves
from tests.differential.comparison import compare

tally = compare(*map(int, sys.argv[1:]))
for title, cases in (("missed", tally.missed), ("false blocker", tally.false_blockers)):
    for case in cases:
        old, new = (dict(leaves(case[side])) for side in ("old", "new"))
        paths = [path for path in {**old, **new} if old.get(path, ...) != new.get(path, ...)]
        changes = [f"{dotted(p)}: {old.get(p, '-')!r} to {new.get(p, '-')!r}" for p in paths[:3]]
        print(title, case["new"]["kind"], "SSA" if case["server_side"] else "CSA", changes)
        print("   ", case["said"][-260:])
for name in sorted(tally.wrong_fields):
    print("stored or dropped against the table:", name)
counts = tally.counts
print(
    f"Kubernetes 1.{tally.minor}: {counts['pairs']} pairs, {counts['refused']} refused; "
    f"{tally.share_predicted:.2%} of those predicted "
    f"({counts['as_blocker']} as blockers); "
    f"{len(tally.false_blockers)} blockers that the server accepts"
)
sys.exit(bool(tally.false_blockers or tally.wrong_fields) or tally.share_predicted < 0.99)
