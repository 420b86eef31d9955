"""`rehearse --argocd`: what it reports, and that it keeps to itself."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest

from planner.rehearsal.argocd.instance import PROGRAMS
from planner.rehearsal.servers import wait_for
from tests.conformance.probes import NEWER, WEB, of_argocd
from tests.rules.remedies.cases import healing, relabelled
from tests.support import objects as o
from tests.support.cli import PROGRAM, short

pytestmark = pytest.mark.needs(*PROGRAMS)


def test_argo_cds_word_on_each_object_stands_beside_the_findings(cli):
    sealed = {**o.secret(a="first-secret-value"), "immutable": True}
    new = [o.changed(sealed, stringData__a="second-secret-value"), o.wave(NEWER, 1)]
    result = cli.json(
        *cli.inputs([sealed, WEB], new), "--argocd", "--fail-on=blocker", verb="rehearse", code=1
    )
    real = result["argocd"]
    assert (result["engine"], real["phase"], real["sync"]) == ("argocd", "failed", "OutOfSync")
    assert {short(one["resource"]): one["result"] for one in real["resources"]} == {
        "Secret/creds": "SyncFailed",
        "Deployment/web": "",
    }
    assert [(f["rule"], f["status"]) for f in result["findings"]] == [
        ("immutable-field", "confirmed")
    ]
    assert "secret-value" not in str(result) and "c2Vjb25k" not in str(result)


def test_the_steps_also_work_after_the_sync_has_failed(cli):
    given = cli.inputs([WEB], [relabelled(WEB)], app=healing())
    said = cli.run("rehearse", *given, "--merged", "--fail-on=blocker").stdout
    assert "no fault observed; it ends Synced and Healthy" in said and "started by hand" in said


def test_the_manifests_cannot_make_argo_cd_dial_out(cli):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        url = "http://{}:{}".format(*trap.getsockname())
        cluster = of_argocd(
            "ConfigMap", "edge", stringData={"name": "edge", "server": url, "config": "{}"}
        )
        cluster = o.changed(
            cluster, kind="Secret", metadata__labels={"argocd.argoproj.io/secret-type": "cluster"}
        )
        child = o.application("child", source={"repoURL": url, "path": "a"}, project="rehearsal")
        result = cli.json(*cli.inputs([WEB], [WEB, cluster, child]), "--argocd", verb="rehearse")
        assert result["argocd"]["phase"] == "succeeded"
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_it_listens_on_loopback_alone_and_an_interrupt_leaves_nothing(cli, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("s")

    def servers():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.cwd().startswith(f"{scratch}/") else []
        return found

    def is_syncing():
        logs = scratch.glob("*/argocd-application-controller.log")
        return any("Syncing" in log.read_text() for log in logs)

    command = [
        *PROGRAM,
        "rehearse",
        "--argocd",
        *cli.inputs([WEB], [o.wave(NEWER, 1), o.account()]),
    ]
    run = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)})
    try:
        assert wait_for(is_syncing, 120)
        sockets = [one for p in servers() if p.is_running() for one in p.net_connections()]
    finally:
        run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    assert (servers(), list(scratch.iterdir())) == ([], [])


def test_missing_programs_are_named(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "argocd-cli redis-server" in cli.error("rehearse", "--steps", *cli.inputs([], [WEB]))
