"""Times whole runs of a program."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.cli import PROGRAM

# A child inherits its parent's peak memory, so a small process starts the planner and measures it.
METER = """
import os, subprocess, sys, time
start = time.monotonic()
_, status, used = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
figures = time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
print(*figures, file=open(sys.argv[1], "w"))
sys.exit(bool(status))
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.wall:.2f} s, {self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield Path(folder)


def fastest(*words, runs=5, program=PROGRAM, shared_cache=None):
    """Each run starts with an empty cache, unless they share one."""
    found = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            figures = Path(cache, "figures")
            command = [sys.executable, "-c", METER, figures, *program, *words]
            environment = {**os.environ, "XDG_CACHE_HOME": str(shared_cache or cache)}
            output = subprocess.check_output(command, env=environment, text=True, timeout=1800)
            found.append(Run(*map(float, figures.read_text().split()), output))
    return min(found, key=lambda run: run.cpu)


def with_all_processes(*words):
    """One run, whose memory is the sampled peak of them all. What they share counts once."""
    peak = 0
    with ThreadPoolExecutor() as pool:
        run = pool.submit(fastest, *words, runs=1)
        while not wait([run], timeout=0.5).done:
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
    return run.result()._replace(megabytes=peak / 2**20)
