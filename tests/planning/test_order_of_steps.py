"""Where a step stands, and what the plan pauses for it."""

import json
import shlex

import pytest

from tests.rules.remedies import cases
from tests.rules.remedies.cases import healing, relabelled
from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.objects import changed
from tests.support.servers import commit, init

KEEP = o.account("keep")
WEB = ([o.deployment()], [relabelled(o.deployment())])
OFF = {"spec": {"syncPolicy": {"automated": None}}}


def titles(plan):
    return [
        " ".join(step["title"].split()[:4]).rstrip(";").removesuffix(", unless")
        for step in plan["steps"]
        if step["manual"]
    ]


def patches(plan, word):
    """(name, patch) for each command of the step that turns automated sync `off` or `on`."""
    step = next(step for step in plan["steps"] if f"automated sync {word}" in step["title"])
    words = (shlex.split(command) for command in step["commands"] if command.split()[3] == "patch")
    return [(w[-4].rpartition("/")[2], json.loads(w[-1])) for w in words]


def test_data_is_protected_first_and_with_no_pause_if_that_lasts(cli):
    plan = cli.plan([o.claim(), *WEB[0]], WEB[1], app=healing())
    assert titles(plan)[:4] == [
        "Keep what holds data",
        "Keep each volume even",
        "Turn automated sync off.",
        "Merge the upgrade",
    ]
    assert titles(cli.plan([o.claim(), KEEP], [KEEP], app=healing())) == titles(plan)[:2]


@pytest.mark.parametrize(
    ("notes", "options"), [({o.OPTIONS: "Delete=false"}, []), ({}, ["Replace=true"])]
)
def test_protection_that_self_heal_undoes_comes_between_pause_and_merge(cli, notes, options):
    plan = cli.plan([o.noted(o.claim(), notes), KEEP], [KEEP], app=healing(*options))
    assert titles(plan) == [
        "Keep each volume even",
        "Turn automated sync off.",
        "Keep what holds data",
        "Merge the upgrade",
        "Turn automated sync on",
        "Wait until the sync",
    ]


def test_nothing_is_paused_that_is_synced_by_hand(cli):
    plan = cli.plan(*WEB, app=changed(o.application(), spec__syncPolicy=None))
    assert titles(plan) == [
        "Merge the upgrade",
        "With automated sync off,",
        "Sync the Application now",
        "Wait until the sync",
    ]
    assert '"prune":false' in plan.commands[-3]


def test_a_set_and_its_parent_are_paused_and_resumed_from_the_top(cli):
    plan = cli.json(*cases.under_a_set_and_a_parent(cli).words)
    own = [{"jsonPointers": ["/spec/info"]}]
    added = {"name": "app", "jsonPointers": ["/spec/syncPolicy/automated"]}
    assert patches(plan, "off") == [
        ("root", OFF),
        ("tenants", {"spec": {"ignoreApplicationDifferences": [*own, added]}}),
        ("app", OFF),
    ]
    assert [name for name, _ in patches(plan, "on")] == ["root", "tenants", "app"]
    assert patches(plan, "on")[1][1] == {"spec": {"ignoreApplicationDifferences": own}}
    assert "Application `root` and ApplicationSet `tenants`" in str(plan["steps"])


def test_a_parent_is_left_alone_if_it_does_not_set_the_field(cli):
    plan = cli.json(*cases.fleet().words)
    assert [name for name, _ in patches(plan, "off")] == ["tenants", "app"]


def test_a_set_that_ignores_the_sync_policy_is_left_alone(cli):
    ignoring = [{"jsonPointers": ["/spec/syncPolicy"]}]
    plan = cli.json(*cases.fleet(ignoreApplicationDifferences=ignoring).words)
    assert patches(plan, "off") == [("app", OFF)]


def under(parent):
    init()
    write("apps/root.yaml", parent)
    write("apps/app.yaml", healing(source=o.folder_source("web")))
    write("web/all.yaml", WEB[0])
    commit()
    shell("git", "switch", "--quiet", "--create", "change")
    write("web/all.yaml", WEB[1])
    commit()


def test_a_pull_request_pauses_a_root_that_manages_itself(cli):
    under(healing(name="root", source=o.folder_source("apps")))
    (entry,) = cli.json("--base=main", verb="pr")["applications"]
    assert patches(entry["plan"], "off") == [("root", OFF), ("app", OFF)]


def test_a_parent_that_is_synced_by_hand_is_named(cli):
    under(changed(o.application("root", source=o.folder_source("apps")), spec__syncPolicy=None))
    plan = cli.json("--application=apps/app.yaml", "--base=main", "--to=HEAD")
    assert patches(plan, "off") == [("app", OFF)]
    assert "Do not sync Application `root` yet" in str(plan["steps"])


def test_the_cluster_names_a_parent_in_another_repository(cli):
    mark = {"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/app"}
    live = [o.noted(healing(), mark)]
    assert "Pause Application `root` by hand" in str(cli.plan(*WEB, app=healing(), live=live))
    plan = cli.plan(*WEB, app=healing(), live=[*live, healing(name="root")])
    assert patches(plan, "off") == [("root", OFF), ("app", OFF)]


def test_a_switch_of_the_stored_version_stays_paused_until_the_next_release_is_merged(cli):
    served = {
        "1.0.0": ["v1"],
        "1.1.0": ["v1", "v2"],
        "2.0.0": ["v2"],
        "2.1.0": ["v2"],
        "3.0.0": ["v2"],
    }
    for number, (release, versions) in enumerate(served.items()):
        gadgets = [["v1"], ["v1"], ["v1"], ["v2", "v1"], ["v2"]][number]
        crds = [o.crd(versions=versions), o.crd(versions=gadgets, kind="Gadget")]
        write(f"releases/{release}/all.yaml", crds)
    app = write("app.yaml", healing())
    plan = cli.json("--source=releases", "--from=1.0.0", "--to=3.0.0", f"--application={app}")
    assert titles(plan) == [
        "Upgrade to `1.1.0`, and",
        "Turn automated sync off.",
        "At `1.1.0`: with automated",
        "Merge the upgrade to",
        "Turn automated sync on",
        "Upgrade to `2.1.0`, and",
        "At `2.1.0`: rewrite the",
    ]


def test_only_a_stateful_sets_own_pods_are_deleted(cli):
    plan = cli.plan([o.stateful_set("db.a")], [relabelled(o.stateful_set("db.a"))])
    pods = "pod/db.a-0 pod/db.a-12 pod/db.a-cache-0 pod/dbxa-0 pod/my-db.a-0"
    stub = f'kubectl() {{ case "$*" in *get*) printf "%s\\n" {pods};; esac; }}; xargs() {{ cat; }}'
    assert shell("sh", "-c", f"{stub}; {plan.commands[0]}").split() == pods.split()[:2]


def test_no_command_changes_what_the_server_holds_fixed(cli):
    live = [o.account("prd-shared-robot"), o.job(serviceAccountName="shared-robot")]
    plan = cli.plan([o.account("shared-robot"), KEEP], [KEEP], live=live)
    assert ("blocker", "dangling-reference", "Job/migrate") in plan.alarms
    assert plan.commands == []


def test_no_command_deletes_an_object_that_declares_storage(cli):
    operator = [o.deployment("operator", serviceAccountName="operator"), o.crd()]
    operator += o.rights("operator", "example.com widgets update")
    plan = cli.plan([*operator, o.widget(storage="1Gi")], [o.crd()])
    assert {"data-loss", "prune-order"} <= {rule for _, rule, _ in plan.alarms}
    assert [command.split()[3] for command in plan.commands] == ["annotate"]


def test_a_claim_with_no_successor_is_left_alone(cli):
    old = changed(o.stateful_set(), spec__replicas=3)
    plan = cli.plan([old], [changed(old, metadata__name="db-main", spec__replicas=2)])
    assert "data-db-main-1" in str(plan.commands) and "data-db-2" not in str(plan.commands)


def test_what_is_protected_is_not_listed_as_pruned(cli):
    plan = cli.plan([o.claim(), o.secret(), KEEP], [KEEP])
    assert [s["resources"] for s in plan["steps"] if s["stage"] == "prune"] == [
        ["/Secret/demo/creds"]
    ]


def test_claims_are_grown_unless_their_class_forbids_it(cli):
    old, new = (
        changed(
            o.stateful_set(),
            spec__volumeClaimTemplates__0__spec=o.claim_spec(size, storageClassName="fast"),
        )
        for size in ("1Gi", "2Gi")
    )
    assert "patch persistentvolumeclaim/data-db-0" in str(cli.plan([old], [new]).commands)
    assert "data-db-0" not in str(cli.plan([old], [new], live=[o.storage_class()]).commands)


def test_a_step_for_argo_cds_cluster_says_so_if_that_is_another(cli):
    def marked(app):
        steps = cli.plan(*WEB, app=app)["steps"]
        return [("own cluster" in s["title"], "-n argocd" in str(s["commands"])) for s in steps]

    remote = marked(changed(healing(), spec__destination={"name": "prod", "namespace": "demo"}))
    assert set(remote) == {(True, True), (False, False)}
    assert not any(says_so for says_so, _ in marked(healing()))


@pytest.mark.parametrize(("found", "deletes"), [("", True), ("persistentvolumeclaim/new", False)])
def test_no_claim_is_deleted_for_a_successor_that_has_a_volume_already(cli, found, deletes):
    old = o.stateful_set()
    plan = cli.plan([old], [changed(old, metadata__name="db-main")])
    (command,) = (command for command in plan.commands if "claimRef" in command)
    stub = f'kubectl() {{ case "$*" in *"-o name") echo {found};; *) echo "$*";; esac; }}'
    assert (" delete " in shell("sh", "-c", f"{stub}; {command}; true")) == deletes


@pytest.mark.parametrize(
    ("left", "allowed", "prunes"), [([KEEP], False, True), ([], False, False), ([], True, True)]
)
def test_a_started_sync_prunes_everything_only_if_automated_sync_would(cli, left, allowed, prunes):
    app = changed(healing(), spec__syncPolicy__automated={"prune": True, "allowEmpty": allowed})
    plan = cli.plan([o.noted(o.claim(), {o.OPTIONS: "Delete=false"}), KEEP], left, app=app)
    (start,) = (command for command in plan.commands if '"operation"' in command)
    assert ('"sync":{"prune":true' in start) == prunes


def with_two_stops(cli, *facts, old=(), new=()):
    """The titles of the steps by hand, on the way from 1.0.0 to 4.0.0 over 2.0.0 and 3.0.0."""

    def side(version):
        return changed(o.config_map(), metadata__labels={"helm.sh/chart": f"shop-{version}"})

    stops = ({"to": ">=4.0.0", "stop": {"version": version}} for version in ("2.0.0", "3.0.0"))
    usual = {"from": "<2.0.0", "source": "https://example.com", "why": "It must."}
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}}
    write("guides/shop.yaml", {**guide, "facts": [usual | fact for fact in (*stops, *facts)]})
    plan = cli.plan([side("1.0.0"), *old], [side("4.0.0"), *new], "--guides=guides")
    return [" ".join(step["title"].split()[:3]) for step in plan["steps"] if step["manual"]]


@pytest.mark.parametrize(
    ("to", "when", "place"),
    [("2.0.0", "before", 0), ("3.0.0", "before", 1), ("2.0.0", "after", 1), ("4.0.0", "before", 2)],
)
def test_a_guides_step_stands_at_the_stop_that_brings_it(cli, to, when, place):
    step = {"when": when, "severity": "warning", "title": "Drain it."}
    wanted = ["Upgrade to `2.0.0`,", "Upgrade to `3.0.0`,"]
    wanted.insert(place, "Drain it")
    assert with_two_stops(cli, {"to": f">={to}", "step": step}) == wanted


def test_stored_objects_are_rewritten_while_the_old_release_still_runs(cli):
    old, new = o.crd(versions=("v1alpha1", "v1"), storage="v1"), o.crd()
    assert with_two_stops(cli, old=[old], new=[new])[:2] == [
        "Rewrite the stored",
        "Upgrade to `2.0.0`,",
    ]
