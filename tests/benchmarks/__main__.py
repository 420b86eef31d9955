"""python -m tests.benchmarks [NAME…]: prints each figure, and exits 1 if one misses its target."""

import json
import os
import sys
from pathlib import Path

from tests.benchmarks import charts, inputs
from tests.benchmarks.measuring import fastest, scratch, with_all_processes
from tests.benchmarks.shapes import SHAPES
from tests.support.cli import write
from tests.support.servers import helm_repository

PAIR = ("--from=from.yaml", "--to=to.yaml", "--namespace=demo", "--format=json")
GIT = {
    f"GIT_{role}_{key}": "benchmark@example.com"
    for role in ("AUTHOR", "COMMITTER")
    for key in ("NAME", "EMAIL")
}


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
    with scratch() as served, helm_repository(served, *charts.small()) as server:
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


def chart_bumps():
    met = True
    for name, most in (("routine", 3.5), ("breaking", 8)):
        with scratch():
            charts.upgrade(is_breaking=name == "breaking")
            run = fastest("plan", "--from=old", "--to=new", "--values=values.yaml", "--format=json")
            render = fastest("template", "old", "--values=values.yaml", program=["helm"])
        moved = [entry for entry in json.loads(run.output)["values"] if entry["proven"]]
        assert len(moved) == (3 if name == "breaking" else 0)
        ratio = run.cpu / render.cpu / 2
        print(f"plan, a {name} release of a chart: {run}")
        print(f"  {ratio:.1f} times the CPU of its two renders (target: at most {most})")
        met = met and ratio <= most
    return met


def large_index():
    """A blocker starts halfway, so the plan bisects the releases."""
    runs = []
    with scratch() as served, helm_repository(served, *charts.history(100)) as server:
        words = (f"--source={server.url}", "--chart=shop", "--from=1.0.0", "--to=1.99.0")
        runs.append(fastest("plan", *words, runs=3))
        size = charts.pad_index(served / "index.yaml", 200)
        runs.append(fastest("plan", *words, runs=3))
        settings = (f"--repository-config={served}/own.yaml", f"--repository-cache={served}/own")
        once = fastest(
            "repo", "add", "own", server.url, "--force-update", *settings, program=["helm"]
        )
    assert "from 1.50.0" in runs[1].output
    ratio = (runs[1].cpu - runs[0].cpu) / once.cpu
    print(f"plan across 100 releases, in an index of {size / 10**6:.1f} MB: {runs[1]}")
    print(f"  the index costs {ratio:.1f} times what Helm takes to read it (target: at most 4)")
    return ratio <= 4


def monorepo():
    runs = []
    for count in (0, 15_000):
        with scratch():
            inputs.beside_source_code(count)
            runs.append(fastest("pr", "--base=main", "--format=json"))
        assert len(json.loads(runs[-1].output)["applications"]) == 1
        print(f"pr, one bump beside {count:,} other files: {runs[-1]}")
    ratio = runs[1].cpu / runs[0].cpu
    print(f"  {ratio:.1f} times the CPU (target: at most 3)")
    return ratio <= 3


def many_overlays():
    words = ("pr", "--base=main", "--format=json")
    with scratch() as cache, scratch():
        inputs.overlays(250)
        cold, warm = fastest(*words, runs=3), fastest(*words, runs=4, shared_cache=cache)
    assert len(json.loads(cold.output)["applications"]) == 1 and warm.output == cold.output
    print(f"pr, one bump among 1,250 overlays: {cold} (target: at most 8 s of CPU)")
    print(f"  with a cache: {warm} (target: at most 3 s of CPU)")
    return cold.cpu <= 8 and warm.cpu <= 3


def wide_pull_request():
    """Each Application gives an object up, so each is judged beside the others."""
    runs = []
    for count in (100, 400):
        with scratch():
            inputs.all_changed(count)
            runs.append(fastest("pr", "--base=main", "--format=json", runs=2))
        assert len(json.loads(runs[-1].output)["applications"]) == count
        print(f"pr, a change to each of {count} Applications: {runs[-1]}")
    ratio = runs[1].cpu / runs[0].cpu
    print(f"  {ratio:.1f} times the CPU (target: at most 5)")
    return ratio <= 5


def whole_fleet():
    runs = []
    with scratch() as served, helm_repository(served, charts.of_services()) as server:
        for count in (500, 5_000):
            with scratch():
                inputs.estate(count, server.url)
                runs.append(run := with_all_processes("check", "--format=json"))
            verdicts = [entry["verdict"] for entry in json.loads(run.output)["applications"]]
            assert verdicts == ["safe"] * count
            print(f"check, {count:,} Applications: {run}")
    ratio, busy = runs[1].wall / runs[0].wall, runs[1].cpu / runs[1].wall
    cores = len(os.sched_getaffinity(0))
    print(f"  {ratio:.1f} times as long (target: at most 12, and 1,000 MB in all processes)")
    print(f"  {busy:.1f} of {cores} cores were busy (target: three quarters)")
    return ratio <= 12 and runs[1].megabytes <= 1_000 and busy >= 0.75 * cores


def two_counts():
    """Four times the input would cost 16 times as much, if a plan paired all with all."""

    def cost(shape, count):
        with scratch():
            sides = zip(("from", "to", "live"), shape(count), strict=False)
            given = [f"--{side}={write(f'{side}.yaml', list(found))}" for side, found in sides]
            return fastest("plan", *given, "--namespace=demo", "--format=markdown", runs=2).cpu

    ratios = []
    for name, shape in SHAPES.items():
        least, small, large = (cost(shape, count) for count in (2, 400, 1_600))
        ratios.append((large - least) / (small - least))
        print(f"plan, {name}, 400 and 1,600: {small:.1f} and {large:.1f} s, {ratios[-1]:.1f} times")
    print(f"  at worst {max(ratios):.1f} times the CPU beyond start-up (target: at most 7)")
    return max(ratios) <= 7


def rehearsal():
    with scratch():
        inputs.bumped(100)
        run = fastest("rehearse", *PAIR, runs=1)
    assert json.loads(run.output)["observed"] == []
    print(f"rehearse, 100 objects: {run.wall:.0f} s (target: under 60)")
    return run.wall < 60


os.environ |= GIT | {"PLANNER_OFFLINE": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
ALL = (
    start_up,
    large_files,
    growth,
    two_counts,
    chart_bumps,
    large_index,
    pull_request,
    monorepo,
    many_overlays,
    wide_pull_request,
    whole_fleet,
    rehearsal,
)
met = [benchmark() for benchmark in ALL if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]]
sys.exit(not all(met))
