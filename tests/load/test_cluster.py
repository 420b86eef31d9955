"""`--context`, on a real API server."""

import json
import re
from pathlib import Path

import pytest
import yaml

from planner.rehearsal.api import Api
from planner.rehearsal.control_plane import control_plane
from planner.rehearsal.stand_ins import stand_in
from tests.rules.api import test_policies as p
from tests.support import objects as o
from tests.support import olm
from tests.support.cli import ROOT, shell, write
from tests.support.gitops import findings
from tests.support.servers import chart

pytestmark = [
    pytest.mark.needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl"),
    pytest.mark.xdist_group("cluster"),
]
CONTEXT = "--context=rehearsal"
KEEP = o.config_map(a="b")


@pytest.fixture(scope="module")
def plane():
    with control_plane() as started:
        for name in ("demo", "argocd"):
            Api(started).ensure_namespace(name)
        yield started


@pytest.fixture
def install(cli, plane, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))

    def apply(*objects):
        for body in objects:
            shell("kubectl", "apply", "--namespace=demo", "--filename=-", input=json.dumps(body))
            if body["kind"] == "CustomResourceDefinition":
                shell(
                    "kubectl",
                    "wait",
                    "--for=condition=Established",
                    "crd",
                    body["metadata"]["name"],
                )

    return apply


def run_steps(plan, stage="before"):
    commands = [
        c
        for step in plan["steps"]
        if step["manual"] and step["stage"] == stage
        for c in step["commands"]
    ]
    assert commands
    shell("sh", "-ec", "\n".join(commands))


def test_a_live_workload_is_found_and_repointed(cli, install):
    old = [o.account("old-cache"), KEEP]
    install(*old, o.account("prd-old-cache"), o.deployment("cache", serviceAccountName="old-cache"))
    assert not cli.plan(old, [KEEP]).alarms
    plan = cli.plan(old, [KEEP], CONTEXT)
    assert ("blocker", "dangling-reference", "Deployment/cache") in plan.alarms
    run_steps(plan)
    assert cli.plan(old, [KEEP], CONTEXT)["verdict"] == "review"


def test_stored_versions_settle_a_warning_and_the_migration_works(cli, install):
    both = ("v1beta1", "v1")
    install(
        o.crd(versions=both),
        o.widget(version="v1beta1"),
        moved := o.crd(versions=both, storage="v1"),
    )
    assert cli.plan([moved], [o.crd()])["verdict"] == "review"
    plan = cli.plan([moved], [o.crd()], CONTEXT)
    assert plan["verdict"] == "blocked"
    run_steps(plan)
    assert cli.plan([moved], [o.crd()], CONTEXT)["verdict"] == "safe"
    install(o.crd())


def test_a_tightened_schema_is_settled_by_the_objects(cli, install):
    old, new = (
        [o.crd({"properties": {"size": {"type": "integer", "maximum": n}}}, kind="Gadget")]
        for n in (9, 3)
    )
    install(*old, {**o.widget(size=2), "kind": "Gadget"})
    assert cli.plan(old, new, CONTEXT)["verdict"] == "safe"
    install({**o.widget(size=5), "kind": "Gadget"})
    assert cli.plan(old, new, CONTEXT)["verdict"] == "blocked"


def test_a_secret_is_seen_to_be_filled_but_not_read(cli, install):
    install(o.secret("bundle", key="a-value-from-the-cluster"))
    empty = [{**o.secret("bundle"), "data": None}]
    plan = cli.plan(empty, empty, CONTEXT)
    assert plan.alarms == {("blocker", "controller-owned-field", "Secret/bundle")}
    assert "a-value" not in str(plan)


def test_a_parent_is_found_in_the_cluster(cli, install):
    plural = {"metadata__name": "applications.argoproj.io", "spec__group": "argoproj.io"}
    install(o.changed(o.crd(versions=["v1alpha1"], kind="Application"), **plural))
    mark = {"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/app"}
    for body in (o.application("root"), o.noted(o.application(), mark)):
        shell("kubectl", "apply", "--filename=-", input=json.dumps(body))
    old, new = o.stateful_set(), o.changed(o.stateful_set(), spec__serviceName="other")
    plan = cli.plan([old], [new], CONTEXT, app=o.application())
    assert "application.argoproj.io/root" in plan.commands[0]


def test_a_kind_that_the_cluster_lacks(cli, install):
    assert cli.plan([], [o.issuer("own")], CONTEXT).alarms == {
        ("blocker", "api-removed", "Issuer/own")
    }
    assert not cli.plan([], [o.crd(kind="Gizmo"), {**o.widget(), "kind": "Gizmo"}], CONTEXT).alarms


def test_what_may_not_be_read_is_named(cli, install, plane, monkeypatch):
    install(*o.rights("viewer", "- services list"))
    settings = json.loads(plane.kubeconfig.read_text())
    settings["clusters"][0]["cluster"]["certificate-authority"] = str(plane.home / "crt")
    settings["users"][0]["user"]["as"] = "system:serviceaccount:demo:viewer"
    monkeypatch.setenv("KUBECONFIG", write("limited", json.dumps(settings)))
    note = next(
        note for note in cli.plan([KEEP], [KEEP], CONTEXT)["not_checked"] if "may not read" in note
    )
    assert "`deployments`" in note and "`services`" not in note
    assert "the kubectl context other" in cli.error("plan", "--to=to.yaml", "--context=other")


@pytest.mark.needs("helm")
def test_a_chart_sees_every_served_version_of_a_kind(cli, install):
    install(o.crd(versions=("v1beta1", "v1"), kind="Sprocket"))
    asks = '{{ .Capabilities.APIVersions.Has "example.com/v1beta1/Sprocket" | quote }}'
    template = (
        f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}, data: {{a: {asks} }} }}"
    )
    words = f"--from={write('old.yaml', [KEEP])}", f"--to={chart('asks', '1.0.0', template)}"
    assert cli.json(*words, CONTEXT).fields["data.a"][1] == "true"
    assert cli.json(*words).fields["data.a"][1] == "false"


def test_a_subscription_is_found_in_the_cluster(cli, install):
    group = {
        "metadata__name": "subscriptions.operators.coreos.com",
        "spec__group": "operators.coreos.com",
    }
    install(o.changed(o.crd(versions=["v1alpha1"], kind="Subscription"), **group))
    shell("kubectl", "create", "--validate=false", "-f", write("s.yaml", olm.subscription()))
    plan = cli.json(f"--source={olm.two_channels()}", "--from=1.0.0", "--to=2.0.0", CONTEXT)
    assert plan.alarms == {
        ("warning", "olm-route", "Subscription/shop"),
        ("warning", "major-upgrade", "Deployment/shop"),
    }


def fleet_with_a_live_user(repo, install):
    """Two Applications, on two clusters, drop an account that a live workload runs as."""
    install(o.account("robot"), o.deployment("theirs", serviceAccountName="robot"))
    for name, cluster in (("near", "in-cluster"), ("far", "edge")):
        destination = {"name": cluster, "namespace": "demo"}
        repo.app(name, [o.account("robot"), KEEP], destination=destination)
    write("clusters.yaml", "- {name: edge, server: 'https://edge.example.com'}\n")
    repo.branch()
    for name in ("near", "far"):
        write(f"{name}/all.yaml", [KEEP])


def blocked(report):
    return {name for name, severity, *_ in findings(report) if severity == "blocker"}


def test_in_a_pull_request_the_flag_is_argo_cds_own_cluster(repo, install):
    fleet_with_a_live_user(repo, install)
    assert blocked(repo.report()) == set()
    assert blocked(repo.report(CONTEXT)) == {"near"}


def test_the_file_of_clusters_gives_a_context_once_it_is_merged(repo, install):
    fleet_with_a_live_user(repo, install)
    listed = "- {name: edge, server: 'https://edge.example.com', context: rehearsal}\n"
    write("clusters.yaml", listed)
    assert blocked(repo.report("--clusters=clusters.yaml")) == set()
    outside = write(Path.cwd().parent / f"{Path.cwd().name}.yaml", listed)
    assert blocked(repo.report(f"--clusters={outside}")) == {"far"}


def test_check_reads_the_project_from_the_cluster(repo, install, plane):
    kind = ("argoproj.io", "AppProject")
    install(stand_in(kind, "appprojects", True, ["v1alpha1"]).body)
    project = o.thing("argoproj.io/v1alpha1", "AppProject", "closed", spec={"sourceRepos": []})
    shell("kubectl", "apply", "--namespace=argocd", "--filename=-", input=json.dumps(project))
    repo.app("shop", [KEEP], project="closed")
    repo.branch()
    assert findings(repo.check()) == set()
    assert "project-denies" in {rule for _, _, rule, _ in findings(repo.check(CONTEXT))}
    assert "no-such" in repo.cli.error("check", "--context=no-such")


def test_the_rights_in_the_manual_are_enough_for_all_but_secrets(cli, install):
    manual = (ROOT / "docs/sources.md").read_text()
    role = yaml.safe_load(next(b for b in manual.split("```")[1::2] if "ClusterRole" in b)[4:])
    install(role, o.account("reader"), o.binding("reader", "planner-reader", "reader"))
    token = shell("kubectl", "--namespace=demo", "create", "token", "reader").strip()
    shell("kubectl", "config", "set-credentials", "reader", f"--token={token}")
    shell("kubectl", "config", "set-context", "reader", "--cluster=own", "--user=reader")
    old = [
        o.deployment(container=o.reads("creds")),
        o.storage_class(),
        o.stateful_set(),
        o.service(),
    ]
    plan = cli.plan(old, [o.crd(), *old[:1], o.stateful_set("more")], "--context=reader")
    refused = [note for note in plan["not_checked"] if "may not read" in note]
    # The other tests have left the CRD of an operator.
    assert set(re.findall("`([a-z]+)`", str(refused))) - {"subscriptions"} == {"secrets"}


def test_policies_their_parameters_and_what_a_new_one_denies_are_read(cli, install):
    def scoped(objects):
        only = {"objectSelector": {"matchLabels": {"judged": "yes"}}}
        return [o.changed(objects[0], spec__matchConstraints=p.about(**only)), *objects[1:]]

    def judged(body, name):
        return o.changed(body, metadata__name=name, metadata__labels={"judged": "yes"})

    install(judged(p.LATEST, "loose"))
    plan = cli.plan([KEEP], [KEEP, *scoped(p.policy())], CONTEXT)
    assert ("warning", p.RULE, "Deployment/loose") in plan.alarms
    install(*scoped(p.with_params(":latest")))
    plan = cli.plan([judged(p.WEB, "pinned")], [judged(p.LATEST, "pinned")], CONTEXT)
    assert ("blocker", p.RULE, "Deployment/pinned") in plan.alarms
