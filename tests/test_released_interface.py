"""A program written against an earlier release keeps working."""

import jsonschema_rs
import pytest

from tests.support import interface
from tests.support import objects as o
from tests.support.cli import ROOT, read, write
from tests.support.servers import commit, init

OLD, NEW = [o.service(), o.claim()], [o.service(clusterIP="None")]


def test_nothing_released_is_gone_and_nothing_new_is_unlisted():
    present, released = set(interface.present()), set(interface.released())
    assert released - present == set(), "this breaks a promise to users"
    assert present - released == set(), "python -m tests.support.interface >> tests/released.txt"


def test_a_plan_has_every_key_of_its_schema(cli):
    (schema,) = read(ROOT / "planner/schemas/plan.json")
    plan = cli.plan(OLD, NEW)
    jsonschema_rs.validate(schema, dict(plan))
    assert plan.keys() == schema["properties"].keys()
    for part in ("changes", "findings", "steps", "waves"):
        assert plan[part][0].keys() == schema["properties"][part]["items"]["properties"].keys()


def test_the_keys_of_pr(cli):
    init()
    write("app.yaml", o.application(source=o.folder_source("app")))
    write("app/all.yaml", OLD)
    commit(tag="base")
    write("app/all.yaml", NEW)
    commit()
    result = cli.json("--base=base", verb="pr")
    assert result.keys() >= set("format_version verdict shard not_checked applications".split())
    entry = "application home status verdict plan error newly_accepted"
    assert result["applications"][0].keys() >= set(entry.split())


@pytest.mark.needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
def test_the_keys_of_rehearse(cli):
    result = cli.json(*cli.inputs(OLD, NEW), verb="rehearse")
    top = "format_version patched server_version observed findings stand_ins not_checked plan"
    assert result.keys() >= {*top.split(), "steps", "volumes"}
    assert result["observed"][0].keys() >= {"resource", "outcome", "message", "predicted"}
    assert result["findings"][0].keys() >= {"rule", "resource", "status"}
