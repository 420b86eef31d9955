import io
import tarfile
from pathlib import Path

import pytest

from planner.common.errors import PlannerError
from planner.sources.artifacts import Artifact
from planner.sources.chart_archives import extracted
from planner.system.workspace import Workspace


def unpacked(workspace, **links):
    with tarfile.open(archive := Path("files.tar"), "w") as packed:
        plain = tarfile.TarInfo("base/a.yaml")
        plain.size = 4
        packed.addfile(plain, io.BytesIO(b"a: b"))
        for name, target in links.items():
            link = tarfile.TarInfo(f"prod/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, target
            packed.addfile(link)
    return extracted(archive, workspace, "an archive", with_links=True)


def test_a_link_that_stays_inside_is_followed(cli):
    with Workspace() as workspace:
        assert (unpacked(workspace, own="../base/a.yaml") / "prod/own").read_text() == "a: b"


@pytest.mark.parametrize(
    "links", [{"own": "../../a"}, {"own": "/a"}, {"up": "..", "own": "up/../a"}]
)
def test_a_link_that_leads_out_is_an_error(cli, links):
    with Workspace() as workspace, pytest.raises(PlannerError, match="leads outside"):
        unpacked(workspace, **links)


def test_a_tag_is_asked_for_as_it_is_written():
    with Workspace() as workspace, pytest.raises(PlannerError, match=r"Write 1\.0\.0_up2"):
        Artifact("oci://127.0.0.1:1/web", ".", workspace).fetch("1.0.0+up2")
