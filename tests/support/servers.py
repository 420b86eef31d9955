"""Servers on loopback, and Git repositories, for the tests of sources."""

import socket
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from planner.rehearsal.servers import wait_for
from tests.support.cli import ROOT, shell, write
from tests.support.objects import REPOSITORY

MAILROOM = ROOT / "examples/mailroom"


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.login in (None, self.headers.get("Authorization")):
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, tls=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.url, server.requests, server.login = f"http://127.0.0.1:{server.server_port}", [], None
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def packaged(folder, *charts):
    shell("helm", "package", *map(str, charts), "--destination", str(folder))
    return sorted(Path(folder).glob("*.tgz"))


@contextmanager
def helm_repository(folder, *charts):
    packaged(folder, *charts)
    shell("helm", "repo", "index", str(folder))
    with serving(partial(Files, directory=str(folder))) as server:
        yield server


@contextmanager
def registry(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    host = "{}:{}".format(*address)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": host},
    }
    command = ["docker-registry", "serve", write(folder / "registry.yaml", settings)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    try:
        assert wait_for(listens, 30)
        yield host
    finally:
        process.kill()
        process.wait()


def chart(folder, version, templates, values="", name="shop", **more):
    write(f"{folder}/Chart.yaml", {"apiVersion": "v2", "name": name, "version": version, **more})
    write(f"{folder}/values.yaml", values)
    write(f"{folder}/templates/all.yaml", templates)
    return str(folder)


def init(folder=".", remote=REPOSITORY):
    shell("git", "init", "--quiet", "--initial-branch=main", str(folder))
    shell("git", "-C", str(folder), "remote", "add", "origin", remote)


def commit(folder=".", tag=None):
    shell("git", "-C", str(folder), "add", "--all")
    shell("git", "-C", str(folder), "commit", "--quiet", "--allow-empty", "--message=change")
    if tag:
        shell("git", "-C", str(folder), "tag", tag)
