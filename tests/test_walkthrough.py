"""docs/walkthrough.md, pasted into one shell, prints what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.cli import ROOT, shell, write
from tests.support.servers import Files, serving

LEFT_OUT = "…"
END = "--- end of block ---"


class Refusing(Files):
    """A proxy that lets nothing through."""

    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_error(403)

    do_CONNECT = do_GET


def steps(page):
    """Each `sh` block with its output, which is the next block unless that is `sh` too."""
    blocks = [*re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page), ("sh", "")]
    return [
        (commands, "" if next_language == "sh" else shown)
        for (language, commands), (next_language, shown) in pairwise(blocks)
        if language == "sh"
    ]


def is_excerpt(shown, printed):
    lines = shown.splitlines()
    pattern = "".join(r"(.*\n)+" if line == LEFT_OUT else re.escape(f"{line}\n") for line in lines)
    return bool(re.fullmatch(pattern, printed))


@pytest.mark.needs("helm", "etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
def test_the_commands_print_what_the_page_shows(cli, monkeypatch, tmp_path_factory):
    walk = steps((ROOT / "docs/walkthrough.md").read_text())
    script = "".join(f"{commands}echo '{END}'\n" for commands, _ in walk)
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("scratch")))
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.delenv(f"GIT_{name}")
    with serving(Refusing) as proxy:
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        *outputs, _ = shell("sh", "-ec", f"exec 2>&1\n{script}").split(f"{END}\n")
    assert proxy.requests == []
    for (commands, shown), printed in zip(walk, outputs, strict=True):
        assert is_excerpt(shown, printed), f"{commands}\nprints\n\n{printed}"


def test_the_set_up_leaves_a_folder_with_files_alone(cli):
    write("charts/mine.yaml", "a: b\n")
    done = subprocess.run(["sh", ROOT / "examples/walkthrough/setup.sh"], capture_output=True)
    assert (done.returncode, sorted(map(str, Path().rglob("*")))) == (
        2,
        ["charts", "charts/mine.yaml"],
    )
