"""Whether `git revert` is safe."""

import pytest

from tests.support import objects as o
from tests.support import olm

KEEP = o.config_map("keep")


def database(tag):
    mounts = [{"name": "data", "mountPath": "/var/lib/postgresql/data"}]
    container = {"name": "main", "image": f"postgres:{tag}", "volumeMounts": mounts}
    return [o.changed(o.stateful_set(), spec__template__spec__containers=[container])]


@pytest.mark.parametrize(
    ("old", "new", "forward", "back"),
    [
        ([o.claim()], [o.claim(), o.account()], "safe", set()),
        ([o.claim(size="1Gi")], [o.claim(size="2Gi")], "safe", {"immutable-field"}),
        ([], [o.claim()], "safe", {"data-loss"}),
        ([o.claim()], [], "blocked", {"data-loss"}),
        ([o.crd()], [o.crd(versions=("v1", "v2"), storage="v2")], "safe", {"crd-version-removed"}),
        ([o.crd()], [o.crd(versions=("v1", "v2"), storage="v1")], "safe", set()),
        (database("14.9"), database("17.2"), "blocked", {"data-format-upgrade"}),
        (database("14.9"), database("14.10"), "safe", set()),
    ],
)
def test_what_a_revert_would_meet(cli, old, new, forward, back):
    plan = cli.plan([KEEP, *old], [KEEP, *new])
    assert (plan["verdict"], {found["rule"] for found in plan["rollback"]["findings"]}) == (
        forward,
        back,
    )
    assert (plan["rollback"]["verdict"] == "safe") is not bool(back)


def test_it_changes_neither_the_verdict_nor_the_exit_code(cli):
    said = cli.run("plan", *cli.inputs([KEEP], [KEEP, o.claim()]), "--fail-on=warning").stdout
    assert ": safe" in said and "If you revert" in said


def test_what_the_old_version_always_has_is_no_obstacle(cli):
    broken = o.thing("extensions/v1beta1", "Ingress", "web")
    assert cli.plan([broken], [broken, KEEP])["rollback"] == {"verdict": "safe", "findings": []}


def test_a_first_install_has_none_and_olm_does_not_go_back(cli):
    assert cli.json(*cli.inputs(None, [KEEP]))["rollback"] is None
    plan = cli.json(f"--source={olm.two_channels()}", "--from=1.0.0", "--to=latest")
    assert (plan["verdict"], plan["rollback"]["verdict"]) == ("safe", "blocked")


def test_a_secret_that_only_the_old_version_reads_is_still_there_for_a_revert(cli):
    reading, plain = [o.deployment(container=o.reads("outside"))], [o.deployment()]
    assert cli.plan(reading, plain)["rollback"]["findings"] == []
    assert cli.plan(plain, reading).finding("dangling-reference")["severity"] == "warning"
