"""Lists the tags of an OCI repository, which Helm has no command for, with Helm's stored login."""

import json
import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx

from planner import limits, waiting
from planner.errors import PlannerError
from planner.sources import files
from planner.yamlio.fields import string, strings

_MOST_PAGES = 100


def tags(reference: str, plain_http: bool, registry_config: Path) -> list[str]:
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
