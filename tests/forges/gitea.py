"""A real Gitea on loopback, with one public repository, and Renovate for it."""

import os
import subprocess
from contextlib import contextmanager, suppress

import requests

from planner.rehearsal.servers import free_ports, wait_for
from tests.support.cli import shell, write

REPOSITORY = "ops/gitops"
_SETTINGS = """I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self, home):
        (port,) = free_ports(1)
        self.home, self.url, self.tokens = home, f"http://127.0.0.1:{port}", {}
        self.clone_url = f"{self.url}/{REPOSITORY}.git"
        settings = write(home / "app.ini", _SETTINGS.format(home=home, port=port))
        self.command = ["gitea", f"--config={settings}", f"--work-path={home}"]
        #: It and Renovate each keep Git settings of their own.
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        self.env["HOME"] = str(home)
        shell(*self.command, "migrate", env=self.env)
        for name in ("ops", "renovate", "ci", "reader"):
            user = (*self.command, "admin", "user")
            about = (f"--username={name}", f"--email={name}@example.com", f"--fullname={name}")
            password = ("--random-password", "--must-change-password=false")
            shell(*user, "create", *about, *password, env=self.env)
            token = ("generate-access-token", about[0], "--scopes=all", "--raw")
            said = shell(*user, *token, env=self.env)
            self.tokens[name] = said.split()[-1]

    def ask(self, method, path, **body):
        url = f"{self.url}/api/v1" + (path if path[0] == "/" else f"/repos/{REPOSITORY}/{path}")
        login = {"Authorization": f"token {self.tokens['ops']}"}
        answer = requests.request(method, url, json=body or None, headers=login, timeout=60)
        answer.raise_for_status()
        return answer.json() if answer.content else None

    def succeeds(self, method, path, **body):
        with suppress(requests.RequestException):
            return self.ask(method, path, **body) or True
        return False

    def with_login(self, name):
        return self.clone_url.replace("//", f"//{name}:{self.tokens[name]}@")

    def renovate(self):
        logins = write(self.home / "logins", self.with_login("renovate").rsplit("/", 2)[0])
        home = self.home / "renovate"
        write(home / ".gitconfig", f"[credential]\nhelper = store --file={logins}\n")
        own = {
            "PLATFORM": "gitea",
            "ENDPOINT": self.url,
            "TOKEN": self.tokens["renovate"],
            "BASE_DIR": str(home),
            "FETCH_CHANGE_LOGS": "off",
            "X_IGNORE_RE2": "true",
        }
        env = {**self.env, "HOME": str(home), **{f"RENOVATE_{k}": v for k, v in own.items()}}
        return shell("renovate", REPOSITORY, env=env, cwd=home)


@contextmanager
def gitea(home):
    own = Gitea(home)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*own.command, "web"], cwd=home, env=own.env, **quiet)
    try:
        assert wait_for(lambda: own.succeeds("GET", "/version"), 60)
        own.ask("POST", "/user/repos", name="gitops", default_branch="main")
        for name in ("renovate", "ci"):
            own.ask("PUT", f"collaborators/{name}", permission="write")
        yield own
    finally:
        process.kill()
        process.wait()
