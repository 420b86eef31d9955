"""`python -m tests.conformance SEED COUNT`, or `SEED COUNT NUMBER...` for some of them alone."""

import sys
from collections import Counter

from tests.conformance.comparison import compare

LEAST_AGREEMENT = 0.97

seed, total, *chosen = map(int, sys.argv[1:])
results = compare(seed, chosen or range(total))
version, judged = next(results), []
for one in results:
    judged.append(one)
    for difference in one.differences:
        print(f"{one.number} ({one.phase}): {difference}", flush=True)
agreed = sum(not one.differences for one in judged)
false = sum(len(one.false_blockers) for one in judged)
phases = ", ".join(
    f"{n} {phase}" for phase, n in Counter(one.phase for one in judged).most_common()
)
print(f"Argo CD {version}, seed {seed}: {phases}")
print(f"{agreed} of {len(judged)} agree; {false} false blockers")
sys.exit(agreed < LEAST_AGREEMENT * len(judged) or false > 0)
