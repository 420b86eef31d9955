import pytest

from tests.differential.comparison import compare
from tests.support import objects as o
from tests.support.cli import ROOT, short

pytestmark = pytest.mark.needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


def observed(result):
    return {
        (seen["outcome"], short(seen["resource"]), seen["predicted"]) for seen in result["observed"]
    }


def test_the_example_loses_its_service_account(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = cli.json("--from=0.0.15", "--to=0.4.0", "--fail-on=blocker", verb="rehearse", code=1)
    assert observed(result) == {
        ("no-pods", "Deployment/prd-redis-ha-haproxy", True),
        ("no-pods", "StatefulSet/prd-redis-ha-server", True),
    }
    assert 'serviceaccount "argocd-redis-ha" not found' in result["observed"][0]["message"]
    assert {(f["rule"], f["status"]) for f in result["findings"]} >= {
        ("dangling-reference", "confirmed"),
        ("sync-order", "cannot show"),
    }
    assert result["stand_ins"] == ["certificates.cert-manager.io", "issuers.cert-manager.io"]


def test_the_other_incidents_show_and_the_patches_cure_them(cli):
    team = o.noted(o.namespace("team"), {"helm.sh/hook": "post-install"})
    bundle = {**o.secret("bundle"), "data": None}
    words = cli.inputs(
        [team, bundle],
        [team, bundle, o.huge_crd(), o.account(), o.hook(o.job(serviceAccountName="web"))],
        live=[
            o.secret("bundle", root="a-value-from-the-cluster"),
            o.changed(o.config_map("theirs", a="b"), metadata__namespace="team"),
        ],
    )
    result = cli.json(*words, verb="rehearse")
    assert observed(result) == {
        ("deleted", "Namespace/team", True),
        ("diverged", "Secret/bundle", True),
        ("no-pods", "Job/migrate", True),
        ("refused", "CustomResourceDefinition/widgets.example.com", True),
    }
    assert "`ConfigMap team/theirs`" in result["observed"][0]["message"] and "a-value" not in str(
        result
    )
    cured = cli.json(*words, "--patched", "--fail-on=blocker", verb="rehearse")
    assert {f["status"] for f in cured["findings"]} == {"cured"}


def test_refusals_and_divergence_are_the_servers_own(cli):
    dns = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]
    fixed = {
        "type": "integer",
        "x-kubernetes-validations": [{"rule": "self < 3", "message": "too big"}],
    }
    crd, sealed = (
        o.crd({"properties": {"size": fixed}}, kind="Gadget"),
        {**o.secret(a="first-secret-value"), "immutable": True},
    )
    # The largest that client-side apply takes, and one byte more.
    fits, over = (
        o.crd({"description": "<é" + "x" * size}, kind=kind)
        for size, kind in ((261_697, "Widget"), (261_698, "Wodget"))
    )
    old = [
        o.service(clusterIP="None"),
        o.service("dns", ports=dns[:1]),
        o.deployment(serviceAccountName="own"),
        sealed,
        o.stateful_set(),
    ]
    new = [
        o.service(),
        o.service("dns", ports=dns),
        o.deployment(),
        o.changed(sealed, stringData__a="second-secret-value"),
        o.stateful_set(),
    ]
    result = cli.json(
        *cli.inputs(old, [*new, crd, {**o.widget(size=5), "kind": "Gadget"}, fits, over]),
        "--namespace=demo",
        verb="rehearse",
    )
    assert observed(result) == {
        *(("diverged", name, True) for name in ("Service/web", "Service/dns", "Deployment/web")),
        ("refused", "Secret/creds", True),
        ("refused", "CustomResourceDefinition/wodgets.example.com", True),
        ("refused", "Gadget/widget", True),
    }
    assert "secret-value" not in str(result) and "c2Vjb25k" not in str(result)


def test_missing_programs_get_one_line(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    said = cli.error("rehearse", *cli.inputs([], [o.account()]))
    assert said.count("\n") == 1 and "conda-forge etcd kubernetes-server kubernetes-client" in said


def test_the_planner_agrees_with_the_server():
    tally = compare(300)
    assert tally.counts["refused"] > 100
    assert (tally.false_blockers, tally.missed, tally.wrong_fields) == ([], [], set())
