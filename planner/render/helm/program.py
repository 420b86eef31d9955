"""Whether the `helm` on PATH has the major version that Argo CD renders with."""

import re

from planner.argocd.installation import Version
from planner.common.text import decode
from planner.model.not_checked import NotChecked, Reason
from planner.system import process
from planner.system.go_programs import build_of
from planner.system.workspace import Workspace


def version_note(argocd: Version, workspace: Workspace) -> list[NotChecked]:
    found, wanted = workspace.once("helm version", major), major_in(argocd)
    if not found or found == wanted:
        return []
    message = (
        f"Rendered with Helm {found}, but Argo CD {argocd[0]}.{argocd[1]} uses Helm {wanted}; "
        "the output may differ."
    )
    return [NotChecked(Reason.OTHER_HELM_VERSION, message)]


def major_in(argocd: Version) -> str:
    return "4" if argocd >= (3, 5) else "3"


def major() -> str:
    """Starting Helm costs nearly as much as a render, so only a wrapper of it is asked."""
    if own := build_of("helm").major:
        return own
    said = decode(process.run(["helm", "version", "--short"]).stdout)
    return found[1] if (found := re.search(r"v([0-9]+)\.", said)) else ""
