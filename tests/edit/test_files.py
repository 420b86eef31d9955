"""Plain files, streams and the Application, and the promises on writing."""

import errno
import json
import os
import random
import signal
from difflib import SequenceMatcher
from pathlib import Path

import pytest
import yaml

from tests.support import objects as o
from tests.support.cli import read, write
from tests.support.servers import commit, init

# A hook needs this account, so both get a wave.
MIGRATION = json.dumps(o.hook(o.job(serviceAccountName="web")))
REST = f"---\n{MIGRATION}\n---\n{json.dumps(o.deployment())}\n"
HEAD = "apiVersion: v1\nkind: ServiceAccount\n"
LINE = f'{o.WAVE}: "-1"'


def added_lines(before, after):
    """It fails if any other line differs, even in its line end."""
    changes = SequenceMatcher(None, *(text.splitlines(True) for text in (before, after)), False)
    assert {tag for tag, *_ in changes.get_opcodes()} == {"equal", "insert"}
    return len(after.splitlines()) - len(before.splitlines())


ITEMS = [o.account(), o.config_map(a="b"), json.loads(MIGRATION), o.deployment()]


@pytest.mark.parametrize("anchor", ["", "&first "])
def test_a_list_keeps_its_comments_and_its_other_items(cli, anchor):
    lines = yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": ITEMS}).splitlines()
    before = "".join(f"{line}  # {number}\n" for number, line in enumerate(lines))
    if anchor:
        before = before.replace("a: b", "a: &first b").replace("app: web", "app: web # *first")
        before = before.replace("name: settings", "name: settings\n    labels: {a: *first }")
    before = before.replace("hook: PreSync", "hook: Sync\n      " + f"{o.WAVE}: '-2'")
    before = before.replace("name: settings", "name: settings\n    annotations: {a: b}")
    cli.run("apply", *cli.inputs([], before))
    after = Path("to.yaml").read_text()
    assert added_lines(before, after) == 2
    assert read("to.yaml")[0]["items"][0]["metadata"]["annotations"] == {o.WAVE: "-2"}


@pytest.mark.parametrize("whole", [ITEMS, {"apiVersion": "v1", "kind": "List", "items": ITEMS}])
@pytest.mark.parametrize("indent", [2, "\t", None])
def test_json_stays_json(cli, whole, indent):
    before = json.dumps(whole, indent=indent)
    cli.run("apply", f"--to={write('to.json', before)}")
    after = Path("to.json").read_text()
    items = json.loads(after) if whole is ITEMS else json.loads(after)["items"]
    assert [item["metadata"].get("annotations", {}).get(o.WAVE) for item in items] == [
        "-1",
        None,
        "-1",
        None,
    ]
    assert len(set(before.splitlines()) - set(after.splitlines())) <= 2


@pytest.mark.parametrize("seed", range(6))
def test_mixed_line_ends_stay_as_they_are(cli, seed):
    chance = random.Random(seed)
    lines = f"{HEAD}metadata:\n  name: web\n  labels:\n    a: b".splitlines()
    before = "".join(line + chance.choice(["\n", "\r\n"]) for line in lines)
    cli.run("apply", *cli.inputs([], before + REST))
    after = Path("to.yaml").read_bytes().decode().partition("---")[0]
    assert added_lines(before, after) == 2


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "metadata:\n    name: web # ours\n",
            f"metadata:\n    name: web # ours\n    annotations:\n        {LINE}\n",
        ),
        (
            "metadata:\n  annotations: # none\n  name: web\n",
            f"metadata:\n  annotations: # none\n    {LINE}\n  name: web\n",
        ),
        (
            "metadata:\n  annotations: {}\n  name: web\n",
            f"metadata:\n  annotations:\n    {LINE}\n  name: web\n",
        ),
        ("metadata: {name: web}\n", f"metadata: {{name: web, annotations: {{{LINE}}}}}\n"),
        (
            "metadata:\n  name: web\n  labels: &all {a: b}\n  annotations: *all\n",
            f"metadata:\n  name: web\n  labels: &all {{a: b}}\n  annotations: "
            f"{{<<: *all, {LINE}}}\n",
        ),
        (
            "metadata:\n  name: web\n  annotations: &all\n    a: b\n  labels: *all\n",
            f"metadata:\n  name: web\n  annotations:\n    a: b\n    {LINE}\n  labels: "
            f"&all {{a: b}}\n",
        ),
    ],
)
def test_an_annotation_is_added_in_the_files_style(cli, before, after):
    cli.run("apply", f"--to={write('to.yaml', HEAD + before + REST)}")
    assert Path("to.yaml").read_text().startswith(HEAD + after + "---\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("  annotations:\n    helm.sh/hook: pre-install\n  name: a\n", "  name: a\n"),
        (
            "  name: a\n  annotations:\n    a: |\n      text\n    helm.sh/hook: pre-install",
            "  name: a\n  annotations:\n    a: |\n      text\n",
        ),
        (
            "  name: a\n  annotations: {\n    a: b, # one\n    helm.sh/hook: "
            "pre-install # two\n  }\n",
            "  name: a\n  annotations: {\n    a: b, # one\n  }\n",
        ),
    ],
)
def test_a_hook_is_removed_line_by_line(cli, before, after):
    head = "apiVersion: v1\nkind: Namespace\nmetadata:\n"
    cli.run("apply", f"--to={write('to.yaml', head + before)}")
    assert Path("to.yaml").read_text() == head + after


def test_an_object_that_shares_an_anchor_is_not_changed(cli):
    items = (
        "- {apiVersion: v1, kind: ServiceAccount, metadata: &meta {name: "
        "web}}\n- {apiVersion: v1, kind: Secret, metadata: *meta}\n"
    )
    write("to.yaml", f"apiVersion: v1\nkind: List\nitems:\n{items}{REST}")
    cli.run("apply", "--to=to.yaml")
    assert [item["metadata"] for item in read("to.yaml")[0]["items"]] == [
        {"name": "web", "annotations": {o.WAVE: "-1"}},
        {"name": "web"},
    ]


def test_a_folder_with_json_a_dry_run_and_a_second_run(cli):
    write("new/account.json", json.dumps(o.account(), indent=2))
    write("new/rest.yaml", REST)
    before = snapshot()
    diff = cli.run("apply", "--to=new", "--dry-run").stdout
    assert (
        diff.startswith("--- a/new/account.json\n+++ b/new/account.json\n") and snapshot() == before
    )
    assert "Wrote new/rest.yaml" in cli.run("apply", "--to=new").stdout
    assert json.loads(Path("new/account.json").read_text()) == o.wave(o.account(), -1)
    after = snapshot()
    assert cli.run("apply", "--to=new").stdout == "Nothing to change.\n" and snapshot() == after


def test_a_stream_goes_to_standard_output(cli):
    text = f"# Source: a\n{HEAD}metadata:\n  name: web\n{REST}"
    patched = cli.run("apply", "--to=-", stdin=text).stdout
    assert patched.startswith(
        f"# Source: a\n{HEAD}metadata:\n  name: web\n  annotations:\n    {LINE}\n---\n"
    )
    assert cli.run("apply", "--to=-", stdin=patched).stdout == patched
    assert snapshot() == {}


APPLICATION = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app}
spec:
  destination: {namespace: demo}
  ignoreDifferences:
  - {kind: Service, jsonPointers: [/a]}   # ours
  syncPolicy:
    syncOptions:
    - CreateNamespace=true # first
    - Replace=true
"""
SCALED = [o.changed(o.deployment(), spec__replicas=2), o.autoscaler()]


def test_the_application_gains_and_loses_single_entries(cli):
    cli.run("apply", *cli.inputs([], SCALED, app=APPLICATION))
    entry = (
        "  - group: apps\n    kind: Deployment\n    namespace: demo\n    name: "
        "web  # by planner\n    jsonPointers:\n    - /spec/replicas\n"
    )
    kept = APPLICATION.replace("Replace=true", "RespectIgnoreDifferences=true")
    assert Path("application.yaml").read_text() == kept.replace(
        "  syncPolicy", f"{entry}  syncPolicy"
    )
    cli.run("apply", *cli.inputs(SCALED, [o.config_map(a="b")]), "--application=application.yaml")
    assert Path("application.yaml").read_text() == kept


def test_an_application_sets_template_is_edited(cli):
    init()
    write("plain/all.yaml", SCALED)
    template = {
        "metadata": {"name": "{{env}}"},
        "spec": o.application(source=o.folder_source("plain"))["spec"],
    }
    spec = {
        "generators": [{"list": {"elements": [{"env": "dev"}, {"env": "prod"}]}}],
        "template": template,
    }
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))
    commit()
    words = ("apply", "--application=set.yaml", "--app=dev", "--to=HEAD")
    assert "would also change prod" in cli.error(*words)
    cli.run(*words, "--also=prod")
    assert cli.json("--application=set.yaml", "--app=prod", "--to=HEAD")["verdict"] == "safe"


def test_what_is_left_by_hand_is_listed(cli):
    said = cli.run("apply", *cli.inputs([o.claim()], SCALED)).stdout
    assert "RespectIgnoreDifferences=true" in said and "annotate persistentvolumeclaim/data" in said


@pytest.fixture
def two_files(cli):
    write("new/a.yaml", [o.account()])
    write("new/b.yaml", REST)
    return snapshot()


def second_call(monkeypatch, owner, name, action):
    real, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            action()
        return real(*arguments)

    monkeypatch.setattr(owner, name, counted)


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("owner", "name"), [(os, "fsync"), (Path, "replace")])
def test_a_full_disk_leaves_every_file_as_it_was(cli, two_files, monkeypatch, owner, name):
    second_call(monkeypatch, owner, name, fill_the_disk)
    assert "No space left on device. Nothing was written" in cli.error("apply", "--to=new")
    assert snapshot() == two_files


def test_the_error_names_the_file_that_could_not_be_replaced(cli, two_files, monkeypatch):
    real = Path.replace

    def replace(spare, target):
        if target.name == "a.yaml":
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
        return real(spare, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert "a.yaml: Operation not permitted" in cli.error("apply", "--to=new")
    assert snapshot() == two_files


def test_an_interrupt_waits_until_all_files_are_written(cli, two_files, monkeypatch):
    second_call(monkeypatch, Path, "replace", lambda: signal.raise_signal(signal.SIGINT))
    cli.run("apply", "--to=new", code=130)
    assert snapshot().keys() == two_files.keys()
    assert cli.json("--to=new")["patches"] == []


def test_a_report_that_cannot_be_written_stops_it_first(cli, two_files):
    assert "cannot be written" in cli.error("apply", "--to=new", "--output=missing/report.txt")
    assert snapshot() == two_files


def test_a_link_out_of_the_repository_is_not_followed(cli, tmp_path_factory):
    outside = Path(write(tmp_path_factory.mktemp("outside") / "a.yaml", [o.account()]))
    write("new/b.yaml", REST)
    Path("new/a.yaml").symlink_to(outside)
    before = snapshot()
    assert "outside your repository" in cli.error("apply", "--to=new")
    assert snapshot() == before
