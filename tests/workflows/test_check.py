"""`planner check`"""

import shlex

import pytest

from tests.support import objects as o
from tests.support.cli import read, write
from tests.support.gitops import findings
from tests.support.servers import chart, commit

BUDGET = {"spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}}
OLD_API = o.thing("policy/v1beta1", "PodDisruptionBudget", "web", **BUDGET)
ADAPTS = """
{{- $is_new := semverCompare ">=1.25" .Capabilities.KubeVersion.Version }}
apiVersion: policy/{{ ternary "v1" "v1beta1" $is_new }}
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1}
"""


def test_it_reads_the_work_tree_and_names_what_it_cannot(repo, cli):
    repo.app("good", [o.config_map()])
    repo.app("old", [OLD_API])
    assert findings(repo.check("--fail-on=blocker", code=1)) == {
        ("old", "blocker", "api-removed", "PodDisruptionBudget/web")
    }
    shards = [repo.check(f"--shard={k}/2")["applications"] for k in (1, 2)]
    assert [[entry["application"] for entry in own] for own in shards] == [["good"], ["old"]]
    repo.app("absent")
    said = cli.run("check", code=2).stdout
    assert "absent: not planned" in said and "good: safe" in said
    assert said.endswith("Check of 3 Applications: 1 not planned, 1 blocked, 1 safe\n")


def test_a_warning_for_an_empty_cluster_is_folded(repo, cli):
    chain = [o.issuer("root"), o.certificate("ca", "root"), o.issuer("ca", ca="ca")]
    repo.app("certs", [*chain, o.hook(o.job("smoke"), "PostSync")])
    (entry,) = repo.check("--fail-on=warning")["applications"]
    assert {found["rule"] for found in entry["on_empty_cluster"]} == {"sync-order"}
    assert "sync-order" not in cli.run("check").stdout
    shown, _, folded = cli.run("check", "--format=markdown").stdout.partition("<details>")
    assert "sync-order" not in shown and "on an empty cluster" in folded


@pytest.mark.needs("helm")
def test_only_what_a_cluster_upgrade_breaks(repo, cli):
    chart("adapts", "1.0.0", ADAPTS)
    chart("refuses", "1.0.0", [o.account()], kubeVersion="<1.25.0-0")
    repo.app("adapts")
    repo.app("old", [OLD_API])
    repo.app("broken-already", [o.account("Not_A_Name")])
    words = ("--from-kube-version=1.24", "--kube-version=1.25")
    assert {found[:3] for found in findings(repo.check(*words))} == {
        ("old", "blocker", "api-removed")
    }
    repo.app("refuses")
    assert ("refuses", "blocker", "render-fails") in {
        f[:3] for f in findings(repo.check(*words, code=2))
    }
    assert "needs a later --kube-version" in cli.error("check", words[0])


def test_what_is_blocked_before_a_cluster_upgrade_is_named(repo, cli):
    repo.app("fine", [o.account()])
    repo.app("broken", [o.account("Not_A_Name")])
    said = cli.run("check", "--from-kube-version=1.24", "--kube-version=1.25").stdout
    assert said.count("It is blocked on Kubernetes 1.24 already, by") == 1


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("value", "rules"),
    [("randAlpha 9", set()), (".Capabilities.KubeVersion.Version", {"rollout-stuck"})],
)
def test_a_restart_counts_only_if_the_cluster_upgrade_causes_it(repo, value, rules):
    stamp = {"spec__template__metadata__annotations": {"stamp": f"{{{{ {value} }}}}"}}
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    web = o.changed(o.deployment(volumes=[claim]), **stamp)
    chart("shop", "1.0.0", [web, o.claim()])
    repo.app("shop")
    report = repo.check("--from-kube-version=1.24", "--kube-version=1.25")
    assert {rule for _, level, rule, *_ in findings(report) if level != "note"} == rules


def test_a_clusters_own_version(repo):
    for name in ("east", "west"):
        repo.app(name, [OLD_API], destination={"name": name, "namespace": "demo"})
    write(
        "clusters.yaml",
        "- {name: east, server: 'https://east.example.com', kube-version: 1.20}\n"
        "- {name: west, server: 'https://west.example.com', kube-version: 1.30}\n",
    )
    assert {found[0] for found in findings(repo.check("--clusters=clusters.yaml"))} == {"west"}
    words = ("--clusters=clusters.yaml", "--from-kube-version=1.24", "--kube-version=1.31")
    assert {found[0] for found in findings(repo.check(*words))} == {"east", "west"}


def family(repo, how):
    repo.app("operator", [o.crd()])
    repo.app("widgets", [o.widget(), o.secret(password="a")])
    repo.app("shop", [o.deployment(container=o.reads("creds"))])
    repo.app("alone", [o.account()])
    if how != "folder":
        names = [f"{name}.yaml" for name in ("operator", "widgets", "shop", "alone")]
        write("apps/kustomization.yaml", {"resources": names})
    if how != "bootstrap":
        repo.app("root", source=o.folder_source("apps"), file="root.yaml")
    commit()


@pytest.mark.needs("kustomize")
@pytest.mark.parametrize("how", ["folder", "kustomization", "bootstrap"])
def test_the_children_are_ordered_and_apply_writes_it(repo, cli, how):
    family(repo, how)
    (plan,) = (e["plan"] for e in repo.check()["applications"] if e["plan"]["patches"])
    waves = {p["resource"].rpartition("/")[2]: p["annotations"][o.WAVE] for p in plan["patches"]}
    assert waves == {"widgets": "1", "shop": "2"}
    commands = [command for step in plan["steps"] for command in step["commands"]]
    assert any("health.argoproj.io_Application" in command for command in commands)
    cli.run(*shlex.split(next(c for c in commands if c.startswith("planner apply")))[1:])
    assert {found[1:3] for found in findings(repo.check())} == {("note", "child-order")}
    if how == "folder":
        assert read("apps/shop.yaml")[0]["metadata"]["annotations"] == {o.WAVE: "2"}
    check = {"resource.customizations.health.argoproj.io_Application": "return {}"}
    write("alone/settings.yaml", [o.config_map("argocd-cm", **check)])
    assert not findings(repo.check())


def test_children_that_need_each_other_or_nothing_get_no_wave(repo):
    repo.app("one", [o.crd(), o.deployment(container=o.reads("creds"))])
    repo.app("other", [o.widget(), o.secret(password="a")])
    repo.app("root", source=o.folder_source("apps"), file="root.yaml")
    assert not findings(repo.check())


def test_a_standing_warning_is_not_new_and_counts_all_the_same(repo, cli):
    repo.app("web", [o.noted(o.account(), {o.WAVE: "first"})])
    (entry,) = repo.check("--fail-on=warning", code=1)["applications"]
    alone = cli.json("--application=apps/web.yaml", "--from=./web", "--to=./web")
    assert [(f["severity"], f["new"]) for f in alone["findings"]] == [("warning", False)]
    assert entry["plan"]["findings"] == alone["findings"] and entry["verdict"] == "review"
    for form in ("text", "markdown", "html"):
        said = cli.run("check", f"--format={form}").stdout
        assert "annotation-ignored" in said and "not new" not in said and "Standing" not in said
