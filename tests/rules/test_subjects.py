"""A finding is identified by its rule, its resource and its subject."""

import pytest

from planner.rules.registry import all_rules, rule
from tests.support import objects as o
from tests.support.cli import write

BAD_WAVE = o.wave(o.job(), "1.5")
BAD_HOOK_TOO = o.hook(BAD_WAVE, "Presync")
WAVE, HOOK = "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook"


def by_subject(plan, key):
    return {f["subject"]: f[key] for f in plan["findings"] if f["rule"] == "annotation-ignored"}


def accepting(**entry):
    entry = {"rule": "annotation-ignored", "resource": "*", "reason": "Known.", **entry}
    write("planner.yaml", {"format_version": 1, "accept": [entry]})


def test_a_second_fault_on_one_object_is_new(cli):
    assert by_subject(cli.plan([BAD_WAVE], [BAD_HOOK_TOO]), "new") == {WAVE: False, HOOK: True}


@pytest.mark.parametrize(
    ("entry", "accepted"),
    [
        ({}, {WAVE, HOOK}),
        ({"subject": WAVE}, {WAVE}),
        ({"subject": "*/hook"}, {HOOK}),
        ({"subject": "other"}, set()),
    ],
)
def test_accept_can_name_a_subject(cli, entry, accepted):
    accepting(**entry)
    plan = cli.plan([], [BAD_HOOK_TOO])
    assert {subject for subject, why in by_subject(plan, "accepted").items() if why} == accepted
    assert ("matches no finding" in str(plan["not_checked"])) == (not accepted)


def test_the_subject_in_the_json_can_be_pasted_into_accept(cli):
    wrong = o.deployment(container={"imagePullPolicy": "Seldom", "ports": [{"containerPort": 0}]})
    subject = cli.plan([], [wrong]).finding("invalid-resource")["subject"]
    assert subject.count(", ") == 1 and "[" in subject
    accepting(rule="invalid-resource", subject=subject)
    assert not cli.plan([], [wrong]).alarms
    accepting(rule="invalid-resource", subject=subject.partition(", ")[0])
    assert cli.plan([], [wrong]).alarms


def test_two_rules_cannot_share_an_id():
    assert "sync-order" in all_rules()
    with pytest.raises(ValueError, match="two rules have the id sync-order"):
        rule("sync-order", rank=1)(lambda analysis: [])


def test_the_subject_is_what_was_written_and_the_location_is_its_manifest(cli):
    plan = cli.plan([], [o.account(), o.noted(o.job(), {o.OPTIONS: "prune=false"})])
    found = plan.finding("annotation-ignored")
    assert (found["subject"], found["location"]) == ("prune=false", {"file": "to.yaml", "line": 6})
