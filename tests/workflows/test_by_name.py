"""`--app NAME` alone, namesakes, and the table of environments."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from planner.cli import main
from tests.support import layouts
from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import chart, commit, helm_repository

pytestmark = pytest.mark.needs("helm", "kustomize")
ANNOTATED = """apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {size: "{{ .Values.KEY }}"}
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Version 2 moves `size` to `store.size`."""
    home = tmp_path_factory.mktemp("charts")
    old = chart(home / "1", "1.0.0", ANNOTATED.replace("KEY", "size"), {"size": 1})
    new = chart(home / "2", "2.0.0", ANNOTATED.replace("KEY", "store.size"), {"store": {"size": 1}})
    with helm_repository(home / "repository", old, new) as server:
        yield server.url


@pytest.fixture
def listed(repo, url):
    layouts.root_with_a_list(url, "shop", {"size": 7}, dev="1.0.0", prod="1.0.0")
    repo.branch()


def changed_files():
    return shell("git", "diff", "--name-only").split()


def test_a_plan_from_any_folder(cli, listed, monkeypatch):
    monkeypatch.chdir("root/templates")
    plan = cli.json("--app=shop@prod", "--to=2.0.0")
    assert (plan["from"], plan["values"][0]["to"]) == ("1.0.0", "store.size")


@pytest.mark.parametrize(
    ("name", "hint"),
    [("shop", "one of shop@dev and shop@prod"), ("shpo", "Nearest: shop"), ("shop@qa", "shop@dev")],
)
def test_a_name_that_does_not_choose_one(cli, listed, name, hint):
    assert hint in cli.error("plan", f"--app={name}", "--to=2.0.0")


def test_the_shell_completes_the_names(listed):
    words = {"COMP_WORDS": "planner plan --app shop@p", "COMP_CWORD": "3"}
    env = {"_PLANNER_COMPLETE": "bash_complete", **words}
    assert CliRunner().invoke(main, env=env, prog_name="planner").output.split() == [
        "plain,shop@prod"
    ]


def test_migrate_edits_the_environments_own_values_file(cli, listed):
    said = cli.run("migrate", "--app=shop@dev", "--to=2.0.0").stdout
    (own,) = read("root/values-dev.yaml")[0]["applications"]
    assert (own["version"], own["values"]) == ("2.0.0", {"store": {"size": 7}})
    assert changed_files() == ["root/values-dev.yaml"]
    following = shlex.split(said.partition("Next: planner ")[2])
    assert "shop@dev" in following and "safe" in cli.run(*following).stdout


@pytest.mark.parametrize("has_version", [True, False])
def test_migrate_edits_an_overlays_patch(repo, cli, url, has_version):
    source = {"repoURL": url, "chart": "shop", "targetRevision": "1.0.0"}
    repo.app("shop", source=source, file="base/shop.yaml")
    write("base/kustomization.yaml", {"resources": ["shop.yaml"]})
    for name in ("dev", "prod"):
        own = {**(source if has_version else {}), "helm": {"valuesObject": {"size": 7}}}
        patch = o.application("shop", source=own)
        patch["spec"] = {"source": own}
        write(f"{name}/shop.yaml", patch)
        overlay = {"resources": ["../base"], "patches": [{"path": "shop.yaml"}]}
        write(f"{name}/kustomization.yaml", overlay)
    commit()
    cli.run("migrate", "--app=shop@dev", "--to=2.0.0")
    written = read("dev/shop.yaml")[0]["spec"]["source"]
    assert (written["targetRevision"], written["helm"]["valuesObject"]) == (
        "2.0.0",
        {"store": {"size": 7}},
    )
    assert changed_files() == ["dev/shop.yaml"]


INLINE = "/spec/source/helm/valuesObject"
PATCHES = {
    "merge": lambda: {
        "path": write(
            "dev/patch.yaml",
            {**o.application("shop"), "spec": {"source": {"helm": {"valuesObject": {"size": 7}}}}},
        ).removeprefix("dev/")
    },
    "json": lambda: {
        "target": {"kind": "Application"},
        "patch": f"- op: add\n  path: {INLINE}/size\n  value: 7\n",
    },
}


@pytest.mark.parametrize("form", PATCHES)
def test_a_value_that_a_base_and_its_patch_both_set(repo, cli, url, form):
    source = {"repoURL": url, "chart": "shop", "targetRevision": "1.0.0"}
    own = {**source, "helm": {"valuesObject": {"size": 3, "name": "shop"}}}
    repo.app("shop", source=own, file="base/shop.yaml")
    write("base/kustomization.yaml", {"resources": ["shop.yaml"]})
    write("dev/kustomization.yaml", {"resources": ["../base"], "patches": [PATCHES[form]()]})
    commit()
    (row,) = cli.json("--app=shop", "--to=2.0.0")["values"]
    assert row["file"].startswith("dev/")
    assert "7" in Path(row["file"]).read_text().splitlines()[row["line"] - 1]
    cli.run("migrate", "--app=shop", "--to=2.0.0")
    (made,) = read(write("made.txt", shell("kustomize", "build", "dev")))
    assert made["spec"]["source"]["helm"]["valuesObject"] == {"name": "shop", "store": {"size": 7}}


def test_a_version_in_a_shared_template_is_not_set_for_one_environment(cli, listed):
    template = Path("root/templates/all.yaml")
    write(template, template.read_text().replace("{{ .version }}", "1.0.0"))
    for name in ("dev", "prod"):
        path = Path(f"root/values-{name}.yaml")
        write(path, re.sub(r" +version: .*\n", "", path.read_text()))
    commit()
    assert "shop@prod" in cli.error("migrate", "--app=shop@dev", "--to=2.0.0")
    assert changed_files() == []
    cli.run("migrate", "--app=shop@dev", "--to=2.0.0", "--also=shop@prod")
    assert "targetRevision: 2.0.0" in template.read_text() and len(changed_files()) == 3


def test_apply_patches_the_folder_of_a_generated_application(repo, cli):
    layouts.set_of_folders()
    write("apps/shop/all.yaml", [o.account()])
    repo.branch()
    write("apps/shop/all.yaml", [o.account(), o.huge_crd()])
    command = next(c for c in str(repo.run().stdout).splitlines() if "planner apply" in c)
    assert "--app shop" in command and "--application" not in command
    cli.run(*shlex.split(command)[1:])
    assert repo.entries()["shop"]["verdict"] == "safe"


def test_the_table_of_environments(repo, url, monkeypatch):
    layouts.root_with_a_list(url, "shop", {}, dev="2.0.0", qa="1.0.0", prod="1.0.0")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-04T12:00:00Z")
    repo.branch()
    layouts.root_with_a_list(url, "shop", {}, qa="2.0.0")
    assert [line for line in repo.run().stdout.splitlines() if line.startswith("| `shop")] == [
        "| `shop@qa` | `1.0.0` → `2.0.0` | safe |",
        "| `shop@dev` | `2.0.0` since 2026-03-04 | not changed |",
        "| `shop@prod` | `1.0.0` | not changed |",
    ]
    assert len(repo.report()["environments"]) == 3
    assert all("since 2026-03-04" in repo.run(f"--format={f}").stdout for f in ("text", "html"))


@pytest.mark.parametrize("verb", ["pr", "check", "outdated"])
def test_a_filter(repo, cli, listed, url, verb):
    layouts.root_with_a_list(url, "shop", {"size": 8}, dev="1.0.0", prod="1.0.0")
    words = ["--base=main"] if verb == "pr" else []
    found = cli.json("--app=sh*@prod", *words, verb=verb)["applications"]
    assert [entry["environment"] for entry in found] == ["prod"]
    assert "Nearest: shop" in cli.error(verb, "--app=shpo", *words)


def test_outdated_has_one_row_for_a_chart_and_version(cli, listed):
    (row,) = cli.run("outdated").stdout.splitlines()[1:]
    assert row.split() == ["shop@dev", "and", "shop@prod", "shop", "1.0.0", "2.0.0"]


def test_apply_writes_several_values_into_the_environments_file(repo, cli, mailroom):
    layouts.root_with_a_list(
        mailroom.url, "mailroom", {"replicaCount": 3}, dev="1.0.0", prod="1.0.0"
    )
    commit()
    said = cli.run("migrate", "--app=mailroom@dev", "--to=2.0.0").stdout
    following = shlex.split(said.partition("Next: planner ")[2])
    cli.run(*following)
    values = read("root/values-dev.yaml")[0]["applications"][0]["values"]
    assert len(values["migration"]["annotations"]) == 2
