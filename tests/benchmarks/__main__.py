"""python -m tests.benchmarks [NAME…]: prints each figure, and exits 1 if one misses its target."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import inputs
from tests.support.cli import PROGRAM
from tests.support.servers import helm_repository

PAIR = ("--from=from.yaml", "--to=to.yaml", "--namespace=demo", "--format=json")
GIT = {
    f"GIT_{role}_{key}": "benchmark@example.com"
    for role in ("AUTHOR", "COMMITTER")
    for key in ("NAME", "EMAIL")
}
# A child inherits its parent's peak memory, so a small process starts the planner and measures it.
METER = """
import os, subprocess, sys, time
start = time.monotonic()
_, status, used = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
figures = time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
print(*figures, file=open(sys.argv[1], "w"))
sys.exit(bool(status))
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.wall:.2f} s, {self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield Path(folder)


def fastest(*words, runs=5):
    """Each run starts with an empty download cache."""
    found = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            figures = Path(cache, "figures")
            command = [sys.executable, "-c", METER, figures, *PROGRAM, *words]
            environment = {**os.environ, "XDG_CACHE_HOME": cache}
            output = subprocess.check_output(command, env=environment, text=True, timeout=600)
            found.append(Run(*map(float, figures.read_text().split()), output))
    return min(found)


def start_up():
    print(f"--help: {fastest('--help')}")
    return True


def large_files():
    with scratch():
        inputs.definitions(20)
        size = sum(path.stat().st_size for path in Path().glob("*.yaml")) / 10**6
        run = fastest("plan", *PAIR)
    assert len(json.loads(run.output)["changes"]) == 20
    print(f"plan, 20 CRDs, {size:.1f} MB in all: {run}")
    return True


def growth():
    runs = []
    for count in (1_000, 10_000):
        with scratch():
            inputs.renamed(count)
            runs.append(fastest("plan", *PAIR, runs=2))
        changes = json.loads(runs[-1].output)["changes"]
        assert [c["resource"].replace("shop-", "") for c in changes] == [
            c["previous"] for c in changes
        ]
        print(f"plan, {count:,} renamed objects: {runs[-1]}")
    ratio = runs[1].cpu / runs[0].cpu
    print(f"  {ratio:.1f} times the CPU (target: at most 10, and 500 MB)")
    return ratio <= 10 and runs[1].megabytes <= 500


def pull_request():
    runs = []
    with scratch() as served, helm_repository(served, *inputs.charts()) as server:
        for count in (1, 500):
            with scratch():
                inputs.fleet(count, server.url)
                runs.append(fastest("pr", "--base=main", "--format=json"))
            (entry,) = json.loads(runs[-1].output)["applications"]
            assert entry["verdict"] == "safe" and len(entry["plan"]["changes"]) == 1
            print(f"pr, one bump among {count} Applications: {runs[-1]}")
    ratio = runs[1].wall / runs[0].wall
    print(f"  {ratio:.2f} times as long (target: at most 2)")
    return ratio <= 2


def rehearsal():
    with scratch():
        inputs.bumped(100)
        run = fastest("rehearse", *PAIR, runs=1)
    assert json.loads(run.output)["observed"] == []
    print(f"rehearse, 100 objects: {run.wall:.0f} s (target: under 60)")
    return run.wall < 60


os.environ |= GIT
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
ALL = (start_up, large_files, growth, pull_request, rehearsal)
met = [benchmark() for benchmark in ALL if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]]
sys.exit(not all(met))
