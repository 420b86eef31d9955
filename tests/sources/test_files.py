"""Files as people save them, and as Kubernetes reads them."""

import gzip
import json
import resource
import subprocess
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import PROGRAM, write

OLD = [o.config_map(a="1"), o.deployment()]
NEW = [o.config_map(a="é\nü\n"), o.deployment(container={"image": "app:2"})]
WIDGET = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"


def from_kubectl(_):
    extra = {
        "uid": "1",
        "resourceVersion": "7",
        "managedFields": [{"manager": "a"}],
        "namespace": "demo",
    }
    extra["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    items = [
        {**body, "metadata": {**body["metadata"], **extra}, "status": {"a": 1}} for body in NEW
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text.replace("---\n", "---\n\ufeff"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "empty documents": lambda text: f"---\n# a\n--- # b\nnull\n---# c\n{text}---\n",
    "repeated keys": lambda text: text.replace("kind: ConfigMap", "kind: Secret\nkind:\tConfigMap"),
    "helm's lines": lambda text: f"Pulled: example.com/a:1\nDigest: sha256:00\n---\n{text}",
    "kubectl get": from_kubectl,
    "json stream": lambda _: "\n".join(json.dumps(body, indent="\t") for body in NEW),
    "json array": lambda _: json.dumps(NEW),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_plan_is_the_same(cli, form):
    clean = cli.plan(OLD, NEW)
    assert cli.plan(OLD, SAVED[form](Path("to.yaml").read_text())) == clean


def test_a_folder_standard_input_and_gzip(cli):
    changes = cli.plan(OLD, NEW)["changes"]
    data = Path("to.yaml").read_bytes()
    write("new/deep/all.yml", data)
    write("new/values.yaml", "replicas: 2\n")
    write("new/README.md", "# Notes\n")
    write("new/extra.jsonnet", "[]")
    write("to.yaml.gz", gzip.compress(data))
    plans = [
        cli.json("--from=from.yaml", f"--to={to}", "--namespace=demo", stdin=data)
        for to in ("new", "-", "to.yaml.gz")
    ]
    assert [plan["changes"] for plan in plans] == [changes] * 3


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("[yes, No, ON, y, n, yEs]", [True, False, True, True, False, "yEs"]),
        ("[0755, -0755, 0x1F, 0b11, 1_000, +1, 0o755, 089]", [493, -493, 31, 3, 1000, 1, 493, 89]),
        (
            "[1e3, 12e345, 1.0, 1.10, 12345678901234567890]",
            [1000, "12e345", 1, 1.1, 1.2345678901234567e19],
        ),
        (
            "[1:30, 2024-01-02, =, <<, !foo bar, !!binary YQ==, ~]",
            ["1:30", "2024-01-02", "=", "<<", "bar", "a", None],
        ),
        ("{1: a, 1.10: a, 0755: a, on: a}", dict.fromkeys(["1", "1.1", "493", "true"], "a")),
        (
            "[&b {a: 1}, {<<: *b, a: 2}, {a: 2, <<: *b}, {<<: [*b, {a: 3}]}]",
            [{"a": n} for n in (1, 2, 1, 1)],
        ),
        ("[&a 1, &a 2, *a]", [1, 2, 2]),
    ],
)
def test_scalars_are_read_as_kubernetes_does(cli, written, read):
    assert cli.plan(WIDGET, f"{WIDGET}spec: {written}\n").fields == {"spec": (None, read)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"{WIDGET}spec:\n  size: {{{{ .Values.size }}}}\n",
            "to.yaml:5: this is an unrendered template",
        ),
        (
            f"#\n---\n{WIDGET[:-2]}, annotations: {{{o.WAVE}: 1}}}}\n",
            "to.yaml:3: Widget default/a: `argocd.argoproj.io/sync-wave: 1` is not quoted",
        ),
        (f"{WIDGET}spec:\n\tsize: 1\n", "to.yaml:5: not valid YAML"),
        (f"{WIDGET}spec: .inf\n", "to.yaml:4: not valid YAML: infinity"),
        (f"{WIDGET}spec: &a 1\n---\n{WIDGET}spec: *a\n", "to.yaml:9: not valid YAML: an alias"),
        (f"{WIDGET}--- {{a: b}}\n", "to.yaml:4: only a comment may follow"),
        (f"{WIDGET}---\nreplicas: 2\n", "to.yaml:5: not a Kubernetes object"),
        ("apiVersion: v1\nkind: Secret\n", "to.yaml:1: this Secret has no usable `metadata.name`"),
        (f"{WIDGET}---\n{WIDGET}".replace("\n", "\r"), "to.yaml: its lines end in CR alone"),
        (WIDGET.encode("utf-16-le"), "to.yaml: not text, or UTF-16 without a BOM"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(cli, text, message):
    assert message in cli.error("plan", f"--to={write('to.yaml', text)}")


def test_a_missing_file_or_program(cli, monkeypatch):
    assert "nope.yaml: no such file" in cli.error("plan", "--to=nope.yaml")
    assert "give --source or --application" in cli.error("plan", "--to=1.2.3")
    write("chart/Chart.yaml", "name: a\n")
    monkeypatch.setenv("PATH", "")
    assert "not on PATH: helm. Install" in cli.error("plan", "--to=chart")


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(40)
)
PAST_A_LIMIT = {
    "aliases expand": lambda: WIDGET + BOMB,
    "nested deeper": lambda: f"{WIDGET}spec: {'[' * 1_000_000}",
    "128 levels": lambda: (
        WIDGET + "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
    ),
    "50,000 objects": lambda: f"{WIDGET}---\n" * 50_001,
    "128 MiB": lambda: gzip.compress(b" " * 2**24) * 500,
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
@pytest.mark.slow
def test_limits_hold_under_a_cap_on_memory_and_time(cli, limit):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    content = PAST_A_LIMIT[limit]()
    name = write("to.yaml.gz" if isinstance(content, bytes) else "to.yaml", content)
    done = subprocess.run(
        [*PROGRAM, "plan", f"--to={name}"],
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 2
    assert done.stderr.startswith(f"planner: {name}") and limit in done.stderr


def test_settings_come_from_above_and_flags_win(cli, monkeypatch):
    beta = [o.thing("batch/v1beta1", "CronJob", "a")]
    write("versions/1.9/a.yaml", [o.config_map(a="1")])
    write("versions/v1.10.yaml", beta)
    write(
        "planner.yaml",
        "kube-version: 1.20\r\ndefault: {source: versions, namespace: own}\r\n".encode("utf-16"),
    )
    monkeypatch.chdir("versions")
    plan = cli.json("--from=./1.9", "--to=1.10")
    assert (plan["verdict"], plan["changes"][-1]["resource"]) == ("safe", "batch/CronJob/own/a")
    assert cli.json("--to=1.10", "--kube-version=1.30")["verdict"] == "blocked"
    assert "Nearest: 1.9, v1.10" in cli.error("plan", "--to=1.11.0")
    assert cli.json("--source=v{version}.yaml", "--to=1.10")["to"] == "1.10"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "format_version: 1\nkube_version: '1.30'\n",
            "planner.yaml:2: unknown setting `kube_version`. Did you mean `kube-version`?",
        ),
        (
            "accept:\n  - {rule: a, resource: b}\n",
            'planner.yaml:2: `accept[0]`: "reason" is a required property',
        ),
        ("format_version: 2\n", "needs a newer planner"),
    ],
)
def test_a_faulty_setting_is_named(cli, text, message):
    write("planner.yaml", text)
    assert message in cli.error("plan", *cli.inputs(OLD, NEW))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"ignoreDifference": []}, ":14: unknown setting `ignoreDifference`"),
        ({"syncOptions": []}, ":14: `syncOptions` does nothing here. It belongs under `syncP"),
        ({"source": {"hlem": {}}}, ":15: unknown setting `hlem`. Did you mean `helm`?"),
        ({"source": {"Helm": {}}}, ":15: unknown setting `Helm`"),
        ({"source": {"helm": {"values": {"a": 1}}}}, ":16: `values` must be text"),
    ],
)
def test_a_mistaken_field_of_an_application_is_named(cli, spec, message):
    said = cli.error("plan", *cli.inputs(OLD, NEW, app=o.application(**spec)))
    assert f"application.yaml{message}" in said


def test_a_field_of_a_newer_argo_cd_passes(cli):
    assert cli.plan(OLD, NEW, app=o.application(rolloutWindow={}))["verdict"] == "safe"


def test_an_unset_variable_is_not_a_version(cli):
    write("to.yaml", NEW)
    assert "--to is empty" in cli.error("plan", "--from=to.yaml", "--to=")
    assert "--from is empty" in cli.error("plan", "--from=", "--to=to.yaml")


def test_an_accepted_finding_is_a_note_and_a_stale_entry_is_reported(cli):
    entries = [
        {"rule": rule, "resource": "*//widgets.example.com", "reason": "Known."}
        for rule in ("too-large-to-apply", "data-loss")
    ]
    write("planner.yaml", {"accept": entries})
    plan = cli.plan([], [o.huge_crd()], "--fail-on=warning")
    assert (plan["verdict"], plan["patches"], plan["findings"][0]["accepted"]) == (
        "safe",
        [],
        "Known.",
    )
    assert "accepts data-loss on" in cli.run("plan", "--to=to.yaml").stdout
