"""The logins that Helm, Docker and Podman have stored for a registry."""

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from planner.common import limits
from planner.common.errors import PlannerError
from planner.kube import secrets
from planner.sources.helm_settings import helm_path
from planner.system import files, process
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mapping, string

HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_HUB_LOGIN = "https://index.docker.io/v1/"


class Login(NamedTuple):
    #: `user:password`, encoded.
    basic: str = ""
    #: One that is exchanged for a token, and one that is sent as it is.
    identity_token: str = ""
    registry_token: str = ""


def login_for(host: str, workspace: Workspace) -> Login:
    """Only one that is stored for that very host."""

    def find() -> Login:
        stored = workspace.once("logins", partial(_stored, workspace))
        return next(filter(any, (_login(settings, host) for settings in stored)), Login())

    return workspace.once(("login", host), find)


def _stored(workspace: Workspace) -> list[Body]:
    """Helm's own file first, then Docker's, then Podman's."""
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    podman = Path(os.environ.get("XDG_RUNTIME_DIR") or "/nowhere") / "containers" / "auth.json"
    podman = Path(os.environ.get("REGISTRY_AUTH_FILE") or podman)
    paths = [helm_path("HELM_REGISTRY_CONFIG", workspace), docker, podman]
    return [mapping(files.read_yaml(path)) for path in paths if path and path.is_file()]


def _login(settings: Body, host: str) -> Login:
    """As for Docker, a helper comes before what the file itself holds."""
    names = HUB if host in HUB else (host,)

    def entry(key: str) -> object:
        own = mapping(settings, key).items()
        return next((v for name, v in own if re.sub(r"^https?://|/.*", "", name) in names), None)

    helper = string(entry("credHelpers")) or string(settings, "credsStore")
    if helper and any(found := _from_helper(helper, _HUB_LOGIN if host in HUB else host)):
        return found
    own = mapping(entry("auths"))
    pair = f"{string(own, 'username')}:{string(own, 'password')}"
    basic = string(own, "auth") or (secrets.encoded(pair) if own.get("username") else "")
    return Login(basic, string(own, "identitytoken"), string(own, "registrytoken"))


def _from_helper(name: str, server: str) -> Login:
    command = [f"docker-credential-{name}", "get"]
    try:
        done = process.run(command, stdin=server.encode(), seconds=limits.REQUEST_SECONDS)
        answer = json.loads(done.stdout)
    except (PlannerError, ValueError):
        return Login()
    user, secret = string(answer, "Username"), string(answer, "Secret")
    if user == "<token>":
        return Login(identity_token=secret)
    return Login(secrets.encoded(f"{user}:{secret}") if secret else "")
