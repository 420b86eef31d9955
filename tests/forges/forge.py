"""A forge on loopback that follows GitHub's or GitLab's documented contract for comments."""

import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-of-the-forge"
GITHUB = {
    "list": "/api/v3/repos/team/gitops/issues/7/comments",
    "one": "/api/v3/repos/team/gitops/issues/comments/",
    "update": "PATCH",
    "limit": 65_536,
}
GITLAB = {
    "list": "/api/v4/projects/12/merge_requests/7/notes",
    "one": "/api/v4/projects/12/merge_requests/7/notes/",
    "update": "PUT",
    "limit": 1_000_000,
}


class Forge(BaseHTTPRequestHandler):
    """The server has `contract`, `comments`, `read_only`, and `mishaps` for the next writes."""

    def answer(self, status, body=None, **headers):
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "content_length": len(data)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def respond(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.command)
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self.answer(401, {})
        elif url.path.endswith("/user"):
            self.answer(
                *((403, {}) if server.contract is GITHUB else (200, {"username": server.own}))
            )
        elif self.command == "GET" and url.path == server.contract["list"]:
            self.page({key: int(value[0]) for key, value in parse_qs(url.query).items()})
        elif server.read_only:
            self.answer(403, {"message": "Resource not accessible by integration"})
        else:
            self.store(url.path, json.loads(body)["body"])

    def page(self, query):
        server, github = self.server, self.server.contract is GITHUB
        size, page = min(query.get("per_page", 20), 100), query.get("page", 1)
        listed = [
            {
                "id": number,
                "body": body,
                **({"user": {"login": who}} if github else {"author": {"username": who}}),
            }
            for number, (who, body) in enumerate(server.comments)
        ][:: 1 if github else -1]
        link = (
            f'<{server.url}{server.contract["list"]}?per_page={size}&page={page + 1}>; rel="next"'
        )
        more = {"link": link} if github else {"x_next_page": page + 1}
        self.answer(
            200,
            listed[(page - 1) * size : page * size],
            **(more if page * size < len(listed) else {}),
        )

    def store(self, path, text):
        server, contract = self.server, self.server.contract
        mishap = server.mishaps.pop(0) if server.mishaps else None
        if mishap == "rate limit":
            self.answer(403 if contract is GITHUB else 429, "Retry later", retry_after=0)
        elif mishap == "stall":
            self.rfile.read(1)  # Until the client hangs up.
        elif len(text) > contract["limit"]:
            self.answer(422, {})
        elif (self.command, path) == ("POST", contract["list"]):
            server.comments.append((server.own, text))
            if mishap != "no answer":
                self.answer(201, {})
        elif self.command == contract["update"] and path.startswith(contract["one"]):
            server.comments[int(path.rpartition("/")[2])] = (server.own, text)
            self.answer(200, {})
        else:
            self.answer(404, {})

    do_GET = do_POST = do_PATCH = do_PUT = respond

    def log_message(self, *_):
        pass
