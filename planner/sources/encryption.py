"""Tells which files are encrypted: by SOPS, or by a Git filter such as git-crypt."""

import os
import re
from pathlib import Path

from planner.sources import git
from planner.sources.repositories import Checkout
from planner.system.workspace import Workspace

#: Its checksum, in a YAML, JSON, dotenv or INI file.
_SOPS = re.compile(r"""(?<![a-z])mac["']?\s*[:=]\s*["']?ENC\[""")
_SOPS_BLOCK = re.compile(
    r"""(?m)^sops:\s*(?:#.*)?$|["']sops["']\s*:\s*\{|[{,]\s*sops:|^sops:\s*\{"""
)
_SOPS_KEYS = re.compile(r"\b(?:mac|lastmodified)\b")


def encrypted_by(path: Path, text: str, workspace: Workspace) -> str:
    """What encrypts the file, as a message names it. Empty if nothing does."""
    if _SOPS.search(text) or (_SOPS_BLOCK.search(text) and _SOPS_KEYS.search(text)):
        return "SOPS"
    name = git_filter(path, workspace)
    return name if name in ("", "git-crypt") else f"the Git filter {name}"


def git_filter(path: Path, workspace: Workspace) -> str:
    """Any filter counts, since its name does not tell what it does. The file need not exist."""

    def ask() -> str:
        checkout = Checkout.around(real.parent)
        if checkout is None:
            return ""
        name = real.relative_to(checkout.root).as_posix()
        answer = git.output(checkout.root, "check-attr", "-z", "filter", "--", name)
        found = os.fsdecode(answer).split("\0")[2]
        return "" if found in ("unspecified", "unset", "set") else found

    real = path.resolve()
    return workspace.once(("git filter", real), ask)
