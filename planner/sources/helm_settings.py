"""How Helm reaches repositories: the user's list of them, their logins, and plain HTTP."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from planner.common.text import decode
from planner.system import files, process
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mappings


def helm_path(variable: str, workspace: Workspace) -> Path | None:
    """None without Helm."""

    def ask() -> Path:
        return Path(decode(process.run(["helm", "env", variable]).stdout).strip())

    return workspace.once(variable, ask) if shutil.which("helm") else None


def known_repositories(workspace: Workspace) -> list[Body]:
    config = helm_path("HELM_REPOSITORY_CONFIG", workspace)
    return mappings(files.read_yaml(config), "repositories") if config and config.is_file() else []


def is_on_loopback(url: str) -> bool:
    """Such a registry is reached over plain HTTP."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
