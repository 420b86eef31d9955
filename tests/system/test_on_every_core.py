"""`check` of a fleet that is large enough for several processes."""

import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import psutil
import pytest

from planner.common.errors import PlannerError
from planner.rehearsal.servers import wait_for
from planner.system import workers
from tests.support import objects as o
from tests.support.cli import PROGRAM, write
from tests.support.servers import chart

pytestmark = pytest.mark.needs("helm")
OLD_API = o.thing("policy/v1beta1", "PodDisruptionBudget", "web", spec={"minAvailable": 1})


def test_the_report_is_that_of_one_process_and_the_index_is_read_once(repo, mailroom, monkeypatch):
    needs = [{"name": "mailroom", "version": "1.0.0", "repository": mailroom.url}]
    repo.app("absent")
    for number in range(4):
        chart(f"umbrella{number}", "1.0.0", "", dependencies=needs)
        repo.app(f"umbrella{number}")
        repo.app(f"old{number}", [OLD_API])
        repo.app(f"plain{number}", [o.deployment(), o.service()])
    spread = repo.check(code=2)
    assert mailroom.requests.count("/index.yaml") == 1
    assert {entry["verdict"] for entry in spread["applications"]} >= {"safe", "blocked"}
    monkeypatch.setattr(workers, "can_spread", lambda count: False)
    assert repo.check(code=2) == spread


def test_the_work_is_done_in_other_processes():
    done = dict(workers.spread(lambda item: (item, os.getpid()), range(30)))
    assert [done[index][0] for index in range(30)] == list(range(30))
    assert os.getpid() not in {pid for _, pid in done.values()}


def test_a_batch_whose_process_dies_is_done_again():
    parent = os.getpid()

    def work(item):
        if item == 5 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return -item

    assert dict(workers.spread(work, range(20))) == {n: -n for n in range(20)}


def test_an_error_is_raised_as_usual():
    def work(item):
        raise PlannerError("no room")

    with pytest.raises(PlannerError, match="no room"):
        list(workers.spread(work, range(20)))


def test_a_signal_ends_the_workers_and_their_programs(repo, tmp_path, tmp_path_factory):
    slow = Path(write("bin/helm", f"#!/bin/sh\nsleep 100 &\necho $! >> {tmp_path}/pids\nwait\n"))
    slow.chmod(0o755)
    repo.app("a-plain-one", [o.config_map()])
    chart("chart", "1.0.0", "")
    for number in range(12):
        repo.app(f"shop{number}", source=o.folder_source("chart"))
    scratch = tmp_path_factory.mktemp("scratch")
    env = {**os.environ, "TMPDIR": str(scratch), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    heed = partial(signal.signal, signal.SIGTERM, signal.SIG_DFL)
    run = subprocess.Popen([*PROGRAM, "check"], env=env, preexec_fn=heed)
    assert wait_for(Path("pids").exists, 60)
    started = psutil.Process(run.pid).children(recursive=True)
    run.terminate()
    assert run.wait(60) == 128 + signal.SIGTERM
    assert list(scratch.iterdir()) == []
    assert wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in started), 10)
