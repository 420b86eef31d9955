"""Plain HTTP: single release files, and the tags of an OCI repository."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import httpx

from planner import limits, progress, waiting
from planner.errors import PlannerError
from planner.kube import secrets, yaml_reader
from planner.kube.fields import string, strings
from planner.sources import files
from planner.sources.git import public
from planner.sources.workspace import Workspace

T = TypeVar("T")
_MOST_PAGES = 100


def download(url: str, workspace: Workspace) -> bytes:
    progress.say(f"Downloading {public(url)}")
    return _bounded(url, partial(_download, url), workspace)


def _bounded(url: str, request: Callable[[], T], workspace: Workspace) -> T:
    return workspace.asking(
        url, lambda: waiting.within(limits.PROGRAM_SECONDS, public(url), request)
    )


def _download(url: str) -> bytes:
    data = bytearray()
    try:
        with httpx.stream(
            "GET", url, timeout=limits.REQUEST_SECONDS, follow_redirects=True
        ) as answer:
            if not answer.is_success:
                raise PlannerError(f"{public(url)}: the server answered {answer.status_code}")
            for part in answer.iter_bytes():
                data += part
                if len(data) > limits.INPUT_BYTES:
                    break
    except httpx.TimeoutException:
        raise waiting.stalled(public(url)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PlannerError(f"{public(url)}: cannot be downloaded: {public(str(error))}") from None
    return bytes(data)


def release_file(url: str, pinned: bool, workspace: Workspace) -> Path:
    """A file that holds a Secret's value is never cached."""

    def fill(folder: Path) -> bool:
        (folder / "release.yaml").write_bytes(data := download(url, workspace))
        found = list(files.manifests(yaml_reader.decode(data, public(url)), public(url)))
        if not found:
            raise PlannerError(f"{public(url)}: holds no Kubernetes objects")
        return pinned and not any(
            secrets.is_secret(d.value) and secrets.values_of(d.value) for d in found
        )

    return workspace.cached(("file", url), fill) / "release.yaml"


def oci_tags(reference: str, plain_http: bool, logins: Path, workspace: Workspace) -> list[str]:
    """Helm has no command for this. It uses the login that Helm stored in its file."""
    return _bounded(reference, partial(_tags, reference, plain_http, logins), workspace)


def _tags(reference: str, plain_http: bool, registry_config: Path) -> list[str]:
    host, _, name = reference.removeprefix("oci://").partition("/")
    login = (
        string(files.read_yaml(registry_config), "auths", host, "auth")
        if registry_config.is_file()
        else ""
    )
    basic = {"Authorization": f"Basic {login}"} if login else {}
    url, headers, tags = (
        f"{'http' if plain_http else 'https'}://{host}/v2/{name}/tags/list",
        basic,
        [],
    )
    try:
        with httpx.Client(timeout=limits.REQUEST_SECONDS) as client:
            for _ in range(_MOST_PAGES):
                answer = client.get(url, headers=headers)
                challenge = dict(
                    re.findall(r'(\w+)="([^"]*)"', answer.headers.get("www-authenticate", ""))
                )
                if answer.status_code == 401 and headers is basic and "service" in challenge:
                    grant = client.get(
                        challenge.pop("realm", ""), params=challenge, headers=basic
                    ).json()
                    token = string(grant, "token") or string(grant, "access_token")
                    headers = {"Authorization": f"Bearer {token}"}
                    continue
                tags += strings(answer.raise_for_status().json(), "tags")
                url = urljoin(url, answer.links.get("next", {}).get("url", ""))
                if "next" not in answer.links or urlsplit(url).netloc != host:
                    break
    except httpx.TimeoutException:
        raise waiting.stalled(reference) from None
    except (httpx.HTTPError, httpx.InvalidURL, json.JSONDecodeError) as error:
        raise PlannerError(
            f"{reference}: cannot list its versions: {str(error).splitlines()[0]}"
        ) from None
    return [tag.replace("_", "+") for tag in tags]
