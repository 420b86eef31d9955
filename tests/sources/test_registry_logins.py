"""Each kind of login, and what a busy or a wayward registry gets."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from planner.common.errors import PlannerError
from planner.kube.secrets import encoded
from planner.sources.registries import Repository
from planner.system.workspace import Workspace
from tests.support.cli import write
from tests.support.servers import serving


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        given, server = self.headers.get("Authorization"), self.server
        server.requests.append(given)
        if self.path.startswith("/token"):
            self.answer(200 if given == f"Basic {encoded('me:word')}" else 401, {"token": "t"})
        elif given != "Bearer t":
            self.answer(401, {}, {"WWW-Authenticate": f'Bearer realm="{server.url}/token"'})
        elif server.busy:
            self.answer(server.busy.pop(), {}, {"Retry-After": "0"})
        else:
            self.answer(200, {"tags": ["1.0.0"]}, server.more)

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200 if b"refresh_token=word" in form else 401, {"access_token": "t"})

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(json.dumps(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with serving(Registry) as running:
        running.busy, running.more, running.host = [], {}, running.url.removeprefix("http://")
        write(
            tmp_path / "config.json", json.dumps({"auths": {running.host: {"registrytoken": "t"}}})
        )
        yield running


def tags(server):
    with Workspace() as workspace:
        return Repository(f"oci://{server.host}/web", workspace).tags()


@pytest.mark.parametrize("key", ["{}", "http://{}/v1/"])
@pytest.mark.parametrize(
    "login",
    [
        {"auth": encoded("me:word")},
        {"username": "me", "password": "word"},
        {"auth": encoded("0000:"), "identitytoken": "word"},
        {"registrytoken": "t"},
    ],
)
def test_a_stored_login(server, tmp_path, key, login):
    write(tmp_path / "config.json", json.dumps({"auths": {key.format(server.host): login}}))
    assert tags(server) == ["1.0.0"]


@pytest.mark.parametrize("user", ["me", "<token>"])
def test_a_credential_helper(server, tmp_path, monkeypatch, user):
    answer = json.dumps({"Username": user, "Secret": "word"})
    write(helper := tmp_path / "docker-credential-mock", f"#!/bin/sh\necho '{answer}'\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    write(tmp_path / "config.json", json.dumps({"credHelpers": {server.host: "mock"}}))
    assert tags(server) == ["1.0.0"]


def test_the_login_of_another_host_is_not_sent(server, tmp_path):
    write(tmp_path / "config.json", json.dumps({"auths": {"127.0.0.1:1": {"registrytoken": "t"}}}))
    with pytest.raises(PlannerError, match="wants a login"):
        tags(server)
    assert set(server.requests) == {None}


def test_a_busy_registry_is_asked_again(server):
    server.busy = [429, 503]
    assert tags(server) == ["1.0.0"] and len(server.requests) == 3


def test_a_link_does_not_draw_the_token_to_another_host(server):
    with serving(Registry) as other:
        server.more = {"Link": f'<{other.url}/v2/web/tags/list>; rel="next"'}
        with pytest.raises(PlannerError, match="another host"):
            tags(server)
    assert other.requests == []
