import os
import pty
import shlex
import subprocess
import sys

import jsonschema_rs
import pytest

import planner
from planner.rules.registry import all_rules
from planner.schemas import schema
from tests.support import objects as o
from tests.support.cli import PROGRAM, ROOT, shell

HEADLINE = ("--from=0.0.15", "--to=0.4.0")


@pytest.fixture
def checkout(cli, monkeypatch):
    monkeypatch.chdir(ROOT)


def test_the_headline_plan(cli, checkout):
    plan = cli.json(*HEADLINE)
    jsonschema_rs.validate(schema("plan"), dict(plan))
    assert plan.keys() == schema("plan")["properties"].keys()
    assert plan.renames == {"ServiceAccount/argocd-redis-ha": "ServiceAccount/prd-argocd-redis-ha"}
    assert {name for severity, _, name in plan.alarms if severity == "blocker"} == {
        "Deployment/prd-redis-ha-haproxy",
        "StatefulSet/prd-redis-ha-server",
    }
    assert plan.patches == {
        key: {o.WAVE: "-1"} for key in ("Certificate/prd-ca", "Issuer/selfsigned")
    }
    assert [step["stage"] for step in plan["steps"]] == [
        "before",
        "before",
        "wave -1",
        "prune",
        "wave 0",
        "PostSync",
        "check",
    ]
    cli.run("plan", *HEADLINE, "--fail-on=blocker", code=1)


def test_the_python_function(checkout):
    plan = planner.plan(from_="0.0.15", to="0.4.0")
    assert isinstance(plan, planner.Plan) and isinstance(plan.findings[0], planner.Finding)
    assert plan.verdict == "blocked"
    assert all(getattr(planner, name) for name in planner.__all__)
    with pytest.raises(planner.PlannerError, match="Nearest"):
        planner.plan(to="9.0.0")


@pytest.mark.parametrize("form", ["text", "markdown", "json", "dot"])
@pytest.mark.slow
def test_the_same_input_gives_the_same_bytes(checkout, form):
    runs = {
        shell(
            *PROGRAM,
            "plan",
            *HEADLINE,
            f"--format={form}",
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(runs) == 1


def test_a_routine_bump_is_three_lines(cli):
    old, new = (
        [
            o.changed(
                o.deployment(container={"image": f"example.com/app:{v}"}),
                metadata__labels={"helm.sh/chart": f"shop-{v}"},
            )
        ]
        for v in ("1.0.0", "1.0.1")
    )
    lines = cli.run("plan", *cli.inputs(old, new)).stdout.splitlines()
    assert lines[:2] == [
        "shop from.yaml → to.yaml: safe",
        "1 updated; app:1.0.0 → app:1.0.1; restarts Deployment web; revert is safe",
    ]
    assert len(lines) == 3 and lines[2].startswith("Assumed automated sync")
    assert cli.plan(old, new)["changes"][0]["folded"] == ["helm.sh/chart"]


def test_fields_are_matched_by_key_and_compared_by_value(cli):
    a, b = ({"name": name, "value": "1"} for name in "AB")
    old = o.deployment(
        container={"env": [a, b], "args": ["--a", "--b"], "resources": {"limits": {"cpu": 1}}}
    )
    new = o.deployment(
        container={
            "env": [{**b, "value": "2"}, a],
            "args": ["--new", "--a", "--b"],
            "resources": {"limits": {"cpu": "1000m"}},
        },
        dnsPolicy="ClusterFirst",
    )
    main = "spec.template.spec.containers[main]"
    assert cli.plan(
        [old, o.secret(a="1", b="2")], [o.wave(new, 3), o.secret(a="1", b="3")]
    ).fields == {
        f"{main}.env[B].value": ("1", "2"),
        f"{main}.args[0]": (None, "--new"),
        "metadata.annotations.argocd.argoproj.io/sync-wave": (None, "3"),
        "data.b": ("(hidden)", "(hidden)"),
    }


def test_one_cause_is_shown_once(cli):
    text = cli.run("plan", *cli.inputs([o.claim(f"c{n}") for n in range(3)], [o.account()])).stdout
    assert (
        text.partition("If you revert")[0].count("[data-loss]") == 1
        and "default/c0, default/c1 and default/c2" in text
    )


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_and_progress_on_a_terminal(checkout, env, coloured):
    screen, terminal = pty.openpty()
    errors, error_terminal = pty.openpty()
    subprocess.run(
        [*PROGRAM, "plan", "--from=0.4.0", "--to=0.4.0"],
        stdout=terminal,
        stderr=error_terminal,
        env={**os.environ, "TERM": "xterm", **env},
        check=True,
        timeout=120,
    )
    assert (b"\x1b[32m" in os.read(screen, 4096)) == coloured
    assert b"Planning" in os.read(errors, 4096)
    for descriptor in (screen, terminal, errors, error_terminal):
        os.close(descriptor)


def test_names_stay_text_in_commands_and_graphs(cli):
    name = "a\"]; $(id) 'b' \\\n<x>"
    words = cli.inputs(
        [o.claim(name)], [o.account(name), o.hook(o.job(serviceAccountName=name)), o.deployment()]
    )
    command = cli.json(*words).commands[0]
    assert shlex.split(command)[4] == "persistentvolumeclaim/" + name.replace("\n", " ")
    assert "a\\\"]; $(id) 'b' \\\\ <x>\" ->" in cli.run("plan", *words, "--format=dot").stdout
    picture = (
        cli.run("plan", *words, "--format=markdown")
        .stdout.partition("```mermaid")[2]
        .partition("```")[0]
    )
    assert '["ServiceAccount a___ __id_ _b_ ___x_"]' in picture


def test_explain(cli):
    assert cli.run("explain").stdout.count("\n") == len(all_rules())
    assert all("\nFix: " in cli.run("explain", rule).stdout for rule in all_rules())
    assert "Did you mean sync-order?" in cli.error("explain", "sync_order")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "planner", "--help"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {
        "yaml",
        "networkx",
        "deepdiff",
        "requests",
        "rich",
        "ruamel.yaml",
        "jsonschema_rs",
        "planner.kube",
    }


def test_version_and_completion(cli):
    assert cli.run("--version").stdout == f"planner {planner.__version__}\n"
    script = (
        cli.run("completion", "bash").stdout
        + "COMP_WORDS=(planner explain sync); COMP_CWORD=2; _planner_completion planner; "
        "echo $COMPREPLY"
    )
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
    assert shell("bash", "-c", script, env={**os.environ, "PATH": path}) == "sync-order\n"


def test_the_summary_names_the_deleted_objects_that_matter_most(cli):
    settings = [o.config_map(name, a="b") for name in "abcd"]
    words = cli.inputs([*settings, o.ingress()], settings[:1])
    assert (
        "4 deleted; deletes Ingress web, ConfigMap b and 2 more" in cli.run("plan", *words).stdout
    )


def test_a_password_is_hidden_though_its_secret_is_malformed(cli):
    def version(word):
        env = [{"name": "A", "value": f"db://u:{word}-url@db/"}, {"name": "B", "value": word}]
        secret = {**o.secret(), "stringdata": {"password": word}}
        return [secret, o.deployment(container={"env": env})]

    said = cli.run("plan", *cli.inputs(version("marker-1"), version("marker-2")), "-v").stdout
    assert "(hidden)" in said and "marker" not in said
