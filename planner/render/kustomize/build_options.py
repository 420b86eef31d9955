"""Argo CD's `kustomize.buildOptions`, as far as they are safe to pass on."""

import re

from planner.common.text import code, listing
from planner.model.not_checked import NotChecked, Reason

#: These only change how the repository's own files are put together.
_HARMLESS = ("--enable-managedby-label", "--reorder")
#: The planner passes these itself.
_OF_HELM = ("--enable-helm", "--helm-")


def build_flags(
    options: str | None, inflates: bool, is_trusted: bool, has_unvetted_plugins: bool
) -> tuple[list[str], list[NotChecked]]:
    """On a pull request, those that would run the branch's code are left out."""
    flags, dropped, notes = [], [], []
    for flag in re.findall(r"--\S+(?:\s+(?!--)\S+)?", options or ""):
        # The paths of a kustomization are vetted, but not those inside an inline plugin.
        is_vetted = flag.startswith("--load-restrictor") and not has_unvetted_plugins
        if flag.startswith(_OF_HELM):
            continue
        if is_trusted or is_vetted or flag.startswith(_HARMLESS):
            flags += flag.split()
        else:
            dropped.append(flag)
    if dropped:
        notes.append(
            f"Kustomize ran without {listing(map(code, dropped))}, as in any pull request."
        )
    if inflates and options is not None and "--enable-helm" not in options:
        notes.append(
            "`helmCharts` was rendered, though Argo CD cannot do that: its "
            "`kustomize.buildOptions` lack `--enable-helm`."
        )
    fix = "Run `planner check` on the branch, with Argo CD's own build options."
    return flags, [NotChecked(Reason.FIELD_NOT_USED, text, fix) for text in notes]
