"""The docs, the examples and the package are as they say."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import ROOT, read, shell, write
from tests.support.generated import GENERATED
from tests.support.servers import MAILROOM, chart, commit, init

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


@pytest.mark.needs("helm", "kustomize")
@pytest.mark.parametrize("name", GENERATED)
def test_generated_text_is_current(name):
    assert (ROOT / name).read_text() == GENERATED[name](), "run `make docs`"


def test_the_readmes_first_screen_has_the_demo_and_the_three_commands():
    screen = "\n".join(PAGES[0].read_text().splitlines()[:35])
    assert re.search("(?s)/demo -->.*planner init .*planner pr .*planner upgrade ", screen)


@pytest.mark.needs("helm")
def test_the_readmes_commands_run_in_a_gitops_repository(cli):
    shell("sh", str(ROOT / "examples/walkthrough/setup.sh"))
    for name in ("catalog.yaml", "subscription.yaml"):
        shutil.copy(ROOT / "examples/pantry" / name, ".")
    commit()
    shell("git", "switch", "--quiet", "--create", "bump")
    blocks = re.findall("(?s)```sh\n(planner .*?)```", PAGES[0].read_text())
    assert blocks
    for command in "".join(blocks).splitlines():
        assert cli.run(*shlex.split(command, comments=True)[1:]).stdout
        commit()


def commands():
    lines = {
        line
        for page in ROOT.glob("examples/*/README.md")
        for line in re.findall("(?m)^    (planner .*)", page.read_text())
    }
    servers = pytest.mark.needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
    return [pytest.param(line, marks=[servers] * ("rehearse" in line)) for line in sorted(lines)]


@pytest.mark.needs("helm")
@pytest.mark.parametrize("command", commands())
def test_the_examples_commands_run_in_the_checkout(cli, command):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(ROOT / "planner.yaml", ".")
    assert cli.run(*shlex.split(command, comments=True)[1:]).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_docs_settings_and_guide_are_valid(cli):
    for page, name in (("plan.md", "planner.yaml"), ("guides.md", "guide.yaml")):
        write(name, re.findall("(?s)```yaml\n(.*?)```", (ROOT / "docs" / page).read_text())[0])
    assert cli.plan([], [o.account()], "--guides=guide.yaml")["verdict"] == "safe"


@pytest.mark.needs("actionlint")
def test_the_action_and_its_workflow(cli):
    """actionlint reads an action through a workflow that uses it, and its steps as a job's."""
    init()
    shutil.copy(ROOT / "action.yml", ".")
    workflow = (ROOT / "examples/ci/github.yml").read_text()
    write(".github/workflows/plan.yml", workflow.replace("uses: OWNER/planner@main", "uses: ./"))
    (action,) = read("action.yml")
    trigger = {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}}
    write(
        ".github/workflows/steps.yml",
        json.dumps(
            {
                "on": trigger,
                "jobs": {"plan": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}},
            }
        ),
    )
    assert shell("actionlint") == ""


def shipped(folder, pattern):
    return {path.name for path in Path(folder).glob(pattern)}


@pytest.mark.needs("helm")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_works_outside_the_checkout(cli, tmp_path, monkeypatch, origin):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    for name in ("planner", "upgrades"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    if origin == "wheel":
        shell(sys.executable, "-m", "build", "--wheel", "--outdir=dist", "source")
        package = str(next(Path("dist").iterdir()))
    else:
        init("source")
        commit("source")
        package = f"git+{(tmp_path / 'source').as_uri()}"
    shell(sys.executable, "-m", "venv", "--without-pip", "fresh")
    shell(
        sys.executable,
        "-m",
        "pip",
        "--python=fresh/bin/python",
        "install",
        "--quiet",
        "--no-compile",
        package,
    )
    shutil.rmtree("source")
    for version in ("1.7.4", "1.9.6"):
        labels = {"helm.sh/chart": f"dapr-{version}"}
        write(f"dapr/{version}/all.yaml", o.changed(o.account(), metadata__labels=labels))
    words = ("--source=dapr", "--from=1.7.4", "--to=1.9.6", "--format=json")
    plan = json.loads(shell("fresh/bin/planner", "plan", *words))
    assert plan["hops"] == ["1.8.6", "1.9.6"]
    assert "Usage" in shell(
        "fresh/bin/python",
        "-c",
        "import planner.workflows.pr, planner.__main__",
        "--help",
    )
    assert str(tmp_path / "fresh") in shell(
        "fresh/bin/python", "-c", "import planner; print(planner)"
    )

    write("made/all.jsonnet", "[]")
    for verb, to, extra in (("plan", "made", "jsonnet"), ("rehearse", "dapr/1.9.6", "rehearse")):
        done = subprocess.run(
            ["fresh/bin/planner", verb, "--to", to], capture_output=True, text=True
        )
        assert done.returncode == 2 and f"pip install '.[{extra}]'" in done.stderr, done.stderr

    shutil.copytree(MAILROOM, "chart")
    words = ("--source=chart", "--from=1.0.0", "--to=2.0.0", "--values=chart/values.yaml")
    assert "[hook-ordering" in shell("fresh/bin/planner", "plan", *words)
    page = shell("fresh/bin/planner", "plan", *words, "--format=html")
    assert page == cli.run("plan", *words, "--format=html").stdout
    shell("fresh/bin/planner", "migrate", *words)
    assert read("chart/values.yaml")[0]["server"] == {"replicas": 3}

    explained = shell("fresh/bin/planner", "explain", "sync-order")
    assert f"# {explained}" == (ROOT / "docs/rules/sync-order.md").read_text()
    assert shell("fresh/bin/planner", "explain") == cli.run("explain").stdout
    assert shipped("fresh", "**/planner/rules/examples/*") == shipped(
        ROOT, "planner/rules/examples/*"
    )


@pytest.mark.needs("helm")
def test_the_settings_for_a_fleet_are_valid(repo):
    write(
        "planner.yaml", re.findall("(?s)```yaml\n(.*?)```", (ROOT / "docs/setup.md").read_text())[0]
    )
    repo.app("shop", [o.account()])
    chart("bootstrap", "1.0.0", "")
    write("settings/prod.yaml", {"size": 1})
    assert repo.check()["verdict"] == "safe"
