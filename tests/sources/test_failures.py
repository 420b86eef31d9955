"""Bad downloads, stalled servers, signals, closed pipes, and what is handed to Helm."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import psutil
import pytest

from planner.common import limits
from planner.rehearsal.servers import wait_for
from planner.yamlio.size import has_more_values
from tests.support import objects as o
from tests.support.cli import PROGRAM, write
from tests.support.servers import Files, chart, commit, helm_repository, init, packaged, serving

NAMED = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n"


def created(plan):
    return [change["resource"].rpartition("/")[2] for change in plan["changes"]]


@pytest.mark.needs("helm")
@pytest.mark.parametrize("damage", [lambda _: b"<html>Down</html>", lambda data: data[:150]])
def test_a_bad_chart_is_not_cached(cli, tmp_path, damage):
    with helm_repository(tmp_path / "served", chart("chart", "1.0.0", NAMED, "name: a")) as server:
        words = (f"--source={server.url}", "--chart=shop", "--to=1.0.0")
        good = (archive := Path("served/shop-1.0.0.tgz")).read_bytes()
        archive.write_bytes(damage(good))
        assert f"{server.url}/shop 1.0.0: not a chart archive" in cli.error("plan", *words)
        archive.write_bytes(good)
        assert created(cli.json(*words)) == ["a"]


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("version", "said"), [("0.9.0", "sent version 0.9.0"), ("1.0.0", "the repository's index says")]
)
def test_another_archive_than_the_index_lists_is_not_cached(cli, tmp_path, version, said):
    (wrong,) = packaged("other", chart("wrong", version, NAMED, "name: b"))
    with helm_repository(tmp_path / "served", chart("chart", "1.0.0", NAMED, "name: a")) as server:
        words = (f"--source={server.url}", "--chart=shop", "--to=1.0.0")
        good = (archive := Path("served/shop-1.0.0.tgz")).read_bytes()
        archive.write_bytes(wrong.read_bytes())
        assert said in cli.error("plan", *words)
        archive.write_bytes(good)
        assert created(cli.json(*words)) == ["a"]


@pytest.mark.needs("helm")
def test_an_index_need_not_have_digests(cli, tmp_path):
    with helm_repository(tmp_path / "served", chart("chart", "v1.0.0", NAMED, "name: a")) as server:
        index = Path("served/index.yaml")
        index.write_text(re.sub(r" *digest: .*\n", "", index.read_text()))
        assert created(cli.json(f"--source={server.url}", "--chart=shop", "--to=1.0.0")) == ["a"]


@pytest.mark.needs("helm")
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"x")])
@pytest.mark.parametrize("kind", ["chart", "git", "file"])
def test_a_damaged_cache_entry_is_fetched_again(cli, tmp_path, kind, damage):
    init("other")
    write("other/web/all.yaml", [o.config_map("a")])
    commit("other", "1.0.0")
    write("served/1.0.0.yaml", [o.config_map("a")])
    with helm_repository(tmp_path / "served", chart("chart", "1.0.0", NAMED, "name: a")) as server:
        source = {
            "chart": [f"--source={server.url}", "--chart=shop"],
            "git": [f"--source=file://{tmp_path}/other", "--path=web"],
            "file": [f"--source={server.url}/{{version}}.yaml"],
        }[kind]
        cli.json(*source, "--to=1.0.0")
        cached = Path(os.environ["XDG_CACHE_HOME"]).glob("planner/**/*")
        largest = max(filter(Path.is_file, cached), key=lambda path: path.stat().st_size)
        largest.chmod(0o600)
        damage(largest)
        assert created(cli.json(*source, "--to=1.0.0")) == ["a"]
        asked = len(server.requests)
        assert created(cli.json(*source, "--to=1.0.0")) == ["a"]
        assert len(server.requests) == asked


def test_a_git_hook_leaves_its_repository_alone(repo, tmp_path_factory, monkeypatch):
    init(other := tmp_path_factory.mktemp("other"))
    write(other / "web/all.yaml", [o.account()])
    commit(other, "v1")
    repo.app("web", source={"repoURL": other.as_uri(), "path": "web", "targetRevision": "v1"})
    commit()
    own = Path(".git").resolve()
    before = {path: path.read_bytes() for path in own.rglob("*") if path.is_file()}
    monkeypatch.setenv("GIT_DIR", str(own))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(own / "objects"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(own / "index"))
    assert repo.check()["verdict"] == "safe"
    assert {path: path.read_bytes() for path in own.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("answer", ["", "<html>Down</html>"])
def test_a_bad_release_file_is_not_cached(cli, answer):
    with serving(partial(Files, directory=".")) as server:
        words = (f"--source={server.url}/{{version}}.yaml", "--to=1.0.0")
        write("1.0.0.yaml", answer)
        assert f"{server.url}/1.0.0.yaml" in cli.error("plan", *words)
        write("1.0.0.yaml", [o.account()])
        assert created(cli.json(*words)) == ["web"]


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    "words",
    [
        ("--source=http://{}", "--chart=shop"),
        ("--source=oci://{}/shop",),
        ("--source=http://{}/repo.git", "--path=web"),
        ("--source=http://{}/{{version}}.yaml",),
    ],
)
def test_a_stalled_server_is_waited_for_once(cli, monkeypatch, words):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = "{}:{}".format(*silent.getsockname())
        said = cli.error("plan", *(word.format(address) for word in words), "--to=1.0.0")
        assert address in said and "no progress for 1 s" in said
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert {"helm", "git"}.isdisjoint(child.name() for child in psutil.Process().children())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_process_and_no_copy_of_the_values(cli, tmp_path, number):
    slow = Path(write("bin/helm", f"#!/bin/sh\nsleep 100 &\necho $! >> {tmp_path}/pids\nwait\n"))
    slow.chmod(0o755)
    (scratch := tmp_path / "scratch").mkdir()
    old, new = chart("old", "1.0.0", ""), chart("new", "2.0.0", "")
    words = ["plan", f"--from={old}", f"--to={new}", f"--values={write('v.yaml', 'a: b')}"]
    env = {**os.environ, "TMPDIR": str(scratch), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    heed = partial(signal.signal, number, signal.SIG_DFL)
    run = subprocess.Popen([*PROGRAM, *words], env=env, preexec_fn=heed)
    assert wait_for(lambda: Path("pids").exists() and Path("pids").read_text().count("\n") == 2, 60)
    started = [psutil.Process(int(pid)) for pid in Path("pids").read_text().split()]
    run.send_signal(number)
    assert run.wait(60) == 128 + number
    assert list(scratch.iterdir()) == []
    assert wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in started), 10)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["plan", "--to=safe.yaml", "--fail-on=blocker"], 0),
        (["plan", "--to=blocked.yaml", "--fail-on=blocker"], 1),
        (["--help"], 141),
        (["plan", "--help"], 141),
    ],
)
def test_a_closed_pipe_is_no_failed_gate(cli, words, code):
    write("safe.yaml", [o.account()])
    write("blocked.yaml", [o.huge_crd()])
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    "filler", ["🔥\u0085\u2028", *("x" * n for n in range(4062, 4072))], ids=len
)
@pytest.mark.parametrize("key", ["valuesObject", "values"])
def test_inline_values_arrive_whole(cli, key, filler):
    values = {"name": "given", "filler": filler}
    inline = (
        values
        if key == "valuesObject"
        else f"{{name: given, filler: {filler[:1] * len(filler)}xxxxxx}}"
    )
    app = write("app.yaml", o.application(source=o.folder_source("chart", helm={key: inline})))
    chart("chart", "1.0.0", NAMED, "name: default")
    assert created(cli.json(f"--application={app}", "--to=./chart")) == ["given"]


@pytest.mark.needs("helm")
def test_an_emoji_in_an_umbrella_chart_hides_no_lost_value(cli, tmp_path):
    chart("old", "1.0.0", NAMED + "data: {n: '{{ .Values.size }}' }", "name: a\nsize: 1")
    chart("new", "2.0.0", NAMED + "data: {n: '{{ .Values.count }}' }", "name: a\ncount: 1")
    with helm_repository(tmp_path / "served", "old", "new") as server:
        needs = [{"name": "shop", "version": "1.0.0", "repository": server.url}]
        values = "shop: {size: 5, motd: 🔥}"
        chart("web", "1.0.0", "", values, "web", description="🛒", dependencies=needs)
        app = write("app.yaml", o.application(source=o.folder_source("web")))
        init()
        commit()
        plan = cli.json(f"--application={app}", "--to=2.0.0")
    assert "`shop.size`" in plan.finding("values-ignored")["evidence"]


@pytest.mark.needs("helm")
def test_a_schema_that_refuses_a_trial_does_not_hide_a_lost_value(cli):
    strict = json.dumps({"properties": {"mode": {"enum": ["a", "b"]}}})
    chart("old", "1.0.0", NAMED + "data: {m: '{{ .Values.mode }}' }", "name: a\nmode: a")
    write(f"{chart('new', '2.0.0', NAMED, 'name: a')}/values.schema.json", strict)
    plan = cli.json("--from=old", "--to=new", f"--values={write('v.yaml', 'mode: b')}")
    assert plan.finding("values-ignored")["subject"] == "mode"


@pytest.mark.needs("helm", "kustomize")
def test_a_comma_in_the_temporary_folder(cli, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path_factory.mktemp("t") / "a,b"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    scratch.mkdir()
    folder, values = chart("web/charts/shop", "1.0.0", NAMED), write("web/v.yaml", "name: given")
    assert created(cli.json(f"--to={folder}", f"--values={values}")) == ["given"]
    entry = {"name": "shop", "releaseName": "a", "additionalValuesFiles": ["v.yaml"]}
    write("web/kustomization.yaml", {"helmCharts": [entry]})
    assert created(cli.json("--to=web")) == ["given"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"a": [1, "x, y: [", {}, [], {"b\\"": null}]}', 10),
        ('{"a": 1}\n{"b": 2}', 6),
        ("- {a: 1}\n- b: []\n- &c d\n- *c\n", 9),
        ("a: |\n  - b: [c, d]\n---\n{e, f}\n", 8),
    ],
)
def test_values_are_counted_exactly_without_being_built(text, values):
    assert has_more_values(text, values - 1) and not has_more_values(text, values)


@pytest.mark.parametrize("limit", ["VALUES", "OBJECTS", "DOCUMENTS"])
def test_a_limit_stops_the_reading_before_the_rest_is_parsed(cli, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    text = "".join(f"---\n{json.dumps(o.account(f'a{n}'))}\n" for n in range(30)) + "---\n: ["
    said = cli.error("plan", f"--to={write('to.yaml', text)}")
    assert "to.yaml:" in said and f"more than the limit of 20 {limit.lower()}" in said
