"""Images in a real registry, programs in real Git repositories, and a forge's releases."""

import hashlib
import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import requests

from tests.support.cli import shell, write
from tests.support.servers import init

SOURCE = "https://git.example.com/acme/web"


def push(host, image, platforms=("amd64",), source=SOURCE, **config):
    """An image with no layers. `config` has the keys of the OCI config, such as `User`."""
    name, _, tag = image.partition(":")
    base, labels = f"http://{host}/v2/{name}", {"org.opencontainers.image.source": source}

    def described(content, kind):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        return {
            "mediaType": f"application/vnd.oci.image.{kind}.v1+json",
            "digest": digest,
            "size": len(content),
        }

    def put(body, kind, reference=""):
        content = json.dumps({"schemaVersion": 2, **body}).encode()
        own = described(content, kind)
        url, headers = (
            f"{base}/manifests/{reference or own['digest']}",
            {"Content-Type": own["mediaType"]},
        )
        requests.put(url, content, headers=headers, timeout=30).raise_for_status()
        return own

    def manifest(platform, reference=""):
        content = json.dumps({**platform, "config": {"Labels": labels, **config}}).encode()
        own = described(content, "config")
        place = requests.post(f"{base}/blobs/uploads/", timeout=30).headers["Location"]
        requests.put(f"{place}&digest={own['digest']}", content, timeout=30).raise_for_status()
        return put({"config": own, "layers": []}, "manifest", reference) | {"platform": platform}

    each = [{"os": "linux", "architecture": architecture} for architecture in platforms]
    if len(each) == 1:
        manifest(each[0], tag)
    else:
        put({"manifests": list(map(manifest, each))}, "index", tag)


class Upstream:
    """Git finds it at `url`, by `insteadOf`."""

    def __init__(self, folder, monkeypatch, url=SOURCE):
        self.folder = Path(folder)
        init(self.folder)
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{self.folder.as_uri()}.insteadOf")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", url)

    def commit(self, files=None, tag=None, message="change"):
        for name, text in (files or {}).items():
            write(self.folder / name, text)
        git = ("git", "-C", str(self.folder))
        shell(*git, "add", "--all")
        shell(*git, "commit", "--quiet", "--allow-empty", f"--message={message}")
        if tag:
            shell(*git, "tag", tag)

    def remove(self):
        shutil.rmtree(self.folder)


class Releases(BaseHTTPRequestHandler):
    """Answers with `server.releases` at `server.path`, and keeps each request's token."""

    def do_GET(self):
        self.server.requests.append(self.headers.get("Authorization"))
        path, _, query = self.path.partition("?")
        body = json.dumps(self.server.releases if query.endswith("page=1") else []).encode()
        self.send_response(200 if path == self.server.path else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
