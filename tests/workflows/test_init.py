"""`planner init`"""

import json
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import chart, commit

TOKEN = "s3cr3t-bearer-token-of-east"
WORKFLOW = Path(".github/workflows/planner.yml")


def argocd(version, **settings):
    image = {"image": f"quay.io/argoproj/argocd:v{version}"}
    controller = o.workload("StatefulSet", "argocd-application-controller", image)
    return [controller, o.config_map("argocd-cm", **settings)]


def cluster(name):
    config = json.dumps({"bearerToken": TOKEN})
    secret = o.secret(name)
    secret["stringData"] = {"name": name, "server": f"https://{name}.example.com", "config": config}
    return o.changed(secret, metadata__labels={"argocd.argoproj.io/secret-type": "cluster"})


def set_of(generator, **destination):
    own = {"destination": destination} if destination else {}
    spec = o.application(source=o.folder_source("shop"), **own)["spec"]
    template = {"metadata": {"name": "shop-{{name}}"}, "spec": spec}
    write("shop/all.yaml", [o.account()])
    whole = {"generators": [generator], "template": template}
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=whole))


@pytest.mark.needs("helm", "actionlint")
def test_roots_and_the_job(repo, cli, monkeypatch):
    layouts.root_for_each_environment("dev", "prod")
    before = repo.check()["applications"]
    with monkeypatch.context() as inner:
        inner.chdir("applications")
        said = cli.run("init").stdout
    assert said.endswith("Found 2 Applications, and no gap. `planner check` plans them all.\n")
    assert read("planner.yaml")[0]["roots"] == [
        {"path": "environments", "values": [f"environments/values-{name}.yaml"]}
        for name in ("dev", "prod")
    ]
    assert repo.check()["applications"] == before and shell("actionlint") == ""
    commit()
    assert "nothing to add" in cli.run("init").stdout and not shell("git", "status", "--short")


def test_argocds_version_and_settings_decide_later_plans(repo, cli):
    excluded = json.dumps([{"apiGroups": [""], "kinds": ["PersistentVolumeClaim"]}])
    settings = {"kustomize.buildOptions": "--enable-helm", "resource.exclusions": excluded}
    repo.app("argocd", argocd("2.14.3", **settings, **{"dex.config": TOKEN}))
    repo.app("db", [o.claim(), o.account()])
    cli.run("init")
    assert read("planner.yaml")[0] == {
        "format_version": 1,
        "argocd-version": "2.14.3",
        "kustomize-build-options": "--enable-helm",
        "argocd-settings": {"resource.exclusions": excluded},
    }
    repo.branch()
    write("db/all.yaml", [o.account()])
    assert repo.report()["verdict"] == "safe"
    write("argocd/all.yaml", argocd("3.1.0"))
    assert "has Argo CD 2.14.3, but 3.1.0 is installed" in cli.run("init").stdout


def test_of_two_installations_the_oldest_and_what_they_agree_on(repo, cli):
    for version, method in (("3.1.0", "label"), ("2.14.3", "annotation")):
        repo.app(method, argocd(version, **{"application.resourceTrackingMethod": method}))
    cli.run("init")
    assert read("planner.yaml")[0] == {"format_version": 1, "argocd-version": "2.14.3"}


@pytest.mark.needs("kustomize")
def test_the_version_in_a_url_that_is_out_of_reach(repo, cli):
    url = "http://127.0.0.1:1/argoproj/argo-cd/v3.0.6/manifests/install.yaml"
    write("bootstrap/kustomization.yaml", {"resources": [url]})
    cli.run("init")
    assert read("planner.yaml")[0]["argocd-version"] == "3.0.6"


def by_cluster():
    set_of(
        {"clusters": {"selector": {"matchLabels": cluster("a")["metadata"]["labels"]}}},
        name="{{name}}",
        namespace="shop",
    )


def test_cluster_secrets_are_read_where_they_are(repo, cli):
    by_cluster()
    for name in ("east", "west"):
        write(f"clusters/{name}/secret.yaml", [cluster(name), o.account()])
    assert "Found 2 Applications, and no gap" in cli.run("init").stdout
    assert read("planner.yaml")[0]["clusters"] == "clusters"
    repo.branch()
    write("clusters/north/secret.yaml", [cluster("north")])
    assert list(repo.entries("--fail-on=warning")) == ["shop-north"]


@pytest.mark.needs("helm")
def test_clusters_that_a_chart_makes_come_without_their_credentials(repo, cli):
    def install(*names):
        made = [o.noted(cluster(name), {"db-password": TOKEN, "region": "eu"}) for name in names]
        chart("argocd", "1.0.0", [*argocd("3.0.0"), *made])

    by_cluster()
    install("east")
    repo.app("argocd")
    tried, done = cli.run("init", "--dry-run"), cli.run("init")
    assert read("planner-clusters.yaml")[0][0]["annotations"] == {"region": "eu"}
    written = [path.read_text() for path in Path().glob("planner*")]
    assert TOKEN not in str([tried.output, done.output, written])
    install("east", "west")
    assert "Add west to" in cli.run("init").stdout


def test_the_lines_for_the_gaps_close_them(repo, cli):
    set_of({"scmProvider": {}})
    for name in ("a", "b"):
        write(f"{name}.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: [\n")
    lines = cli.run("init").stdout.rpartition("\n\n")[2]
    write("planner.yaml", Path("planner.yaml").read_text() + lines.replace("VALUE", "one"))
    (entry,) = repo.check("--fail-on=warning")["applications"]
    assert entry["application"] == "shop-one"


def test_plugins(repo, cli):
    for name, command in (("plain", "kustomize build . --enable-helm"), ("odd", "make")):
        spec = {"generate": {"command": command.split()}}
        definition = o.thing("argoproj.io/v1alpha1", "ConfigManagementPlugin", name, spec=spec)
        write(f"plugins/{name}.yaml", definition)
        repo.app(name, [o.account()], o.folder_source(name, plugin={"name": name}))
    assert '"odd": {renderer' in cli.run("init").stdout
    mapped = {"plain": {"renderer": "kustomize", "build-options": "--enable-helm"}}
    assert read("planner.yaml")[0]["plugins"] == mapped


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    "own",
    [
        b"# ours\nargocd-version: '3.0'  # stays\nroots:\n- path: other\n",
        b"\xef\xbb\xbf# ours\r\nargocd-version: '3.0'",
        b'{"argocd-version": "3.0"}\n',
        b"---\nargocd-version: '3.0'\nroots:\n...\n",
    ],
)
def test_it_only_adds_to_a_file_that_exists(repo, cli, own):
    layouts.root_for_each_environment("dev")
    repo.app("argocd", argocd("3.0.2"))
    write("planner.yaml", own)
    cli.run("init")
    (found,) = read("planner.yaml")
    assert found["argocd-version"] == "3.0" and found["roots"][-1]["path"] == "environments"
    rest = iter(Path("planner.yaml").read_bytes())
    assert all(byte in rest for byte in own)


def test_a_dry_run_writes_nothing(repo, cli):
    assert "+format_version: 1" in cli.run("init", "--dry-run").stdout
    assert not shell("git", "status", "--short")


@pytest.mark.parametrize(("stages", "stage"), [("[lint, deploy]", "lint"), ("[test]", None)])
def test_a_job_is_added_to_gitlabs_pipeline_once(repo, cli, stages, stage):
    write(
        ".gitlab-ci.yml",
        own := f"stages: {stages}\n# try planner pr\nlint: {{script: !reference [.a, script]}}\n",
    )
    cli.run("init")
    cli.run("init")
    text = Path(".gitlab-ci.yml").read_text()
    assert text.startswith(own) and text.count("upgrade-plan:") == 1 and not WORKFLOW.exists()
    assert (f'stage: "{stage}"' in text) if stage else "stage:" not in text
    cli.run("init", "--forge=github")
    assert WORKFLOW.exists()


def test_outside_a_checkout(cli):
    assert "Git checkout" in cli.error("init")


def test_a_pipeline_that_is_no_yaml_is_left_alone(repo, cli):
    write(".gitlab-ci.yml", "x: [")
    assert ".gitlab-ci.yml" in cli.error("init") and not Path("planner.yaml").exists()
