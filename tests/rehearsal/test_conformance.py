"""The probes, the manual's examples and random upgrades, through a real Argo CD.

`make test` takes a sample, and `make conformance` all of them.
"""

import pytest

from planner.rehearsal.argocd.instance import PROGRAMS
from planner.rules.registry import all_rules
from tests.conformance.comparison import compare
from tests.conformance.probes import PROBES, words
from tests.support.examples import FOLDER, cases

pytestmark = pytest.mark.needs(*PROGRAMS)
SAMPLE = {
    "another-owns-the-old-handler",
    "namespace-denied",
    "only-a-hook-changes",
    "unused-late-claim",
    "too-large-to-apply",
}
EXAMPLES = {
    name: cases((FOLDER / f"{name}.md").read_text())
    for name, rule in all_rules().items()
    if rule.check.__module__.startswith(("planner.rules.sync", "planner.rules.api"))
}


def sampled(names):
    return [pytest.param(n, marks=[] if n in SAMPLE else [pytest.mark.conformance]) for n in names]


def rehearsed(cli, given, version, *more):
    result = cli.json(*given, "--argocd", f"--argocd-version={version}", *more, verb="rehearse")
    assert result["engine"] == "argocd"
    assert [seen for seen in result["observed"] if not seen["predicted"]] == []
    assert [found for found in result["findings"] if found["status"] == "not confirmed"] == []
    return result


def ends_well(result):
    return not result["observed"] and (result["argocd"]["sync"], result["argocd"]["health"]) == (
        "Synced",
        "Healthy",
    )


@pytest.mark.parametrize("name", sampled(n for n in PROBES if PROBES[n].can_be_rehearsed))
def test_a_probe(cli, argocd_version, name):
    probe = PROBES[name]
    result = rehearsed(cli, words(cli, probe), argocd_version)
    real = result["argocd"]
    if any(alarm.startswith("blocker") for alarm in probe.alarms) or "refuse" in probe.start:
        assert real["phase"] != "succeeded" and result["observed"]
    elif probe.start == "syncs on merge":
        assert real["automated"] and real["phase"] == "succeeded"
        assert result["findings"] or ends_well(result)
    else:
        assert not real["automated"]


@pytest.mark.parametrize(
    "rule", sampled(n for n, (bad, _) in EXAMPLES.items() if bad.words[0] == "plan")
)
def test_a_bad_example_with_and_without_its_patches(cli, argocd_version, rule):
    bad, _ = EXAMPLES[rule]
    bad.build()
    plan = rehearsed(cli, bad.words[1:], argocd_version)["plan"]
    if all(found["patched"] for found in plan["findings"] if found["severity"] != "note"):
        assert ends_well(rehearsed(cli, bad.words[1:], argocd_version, "--patched"))


@pytest.mark.parametrize(
    "rule", sampled(n for n, (_, good) in EXAMPLES.items() if good.words[0] == "plan")
)
def test_a_good_example(cli, argocd_version, rule):
    _, good = EXAMPLES[rule]
    good.build()
    assert rehearsed(cli, good.words[1:], argocd_version)["observed"] == []


def test_some_random_upgrades():
    _, *results = compare(1, range(16))
    assert {one.phase for one in results} >= {"succeeded", "failed"}
    assert [one for one in results if one.differences] == []
