"""Requests to the throw-away API server."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

import requests

from planner.common.errors import PlannerError
from planner.kube import kinds
from planner.kube.kinds import Kind
from planner.kube.resource import ResourceId
from planner.rehearsal.control_plane import ControlPlane
from planner.yamlio.fields import Body, Json, mapping, mappings, string


class Served(NamedTuple):
    plural: str
    namespaced: bool
    #: The preferred one first.
    versions: list[str]


class Api:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.served: dict[Kind, Served] = {}
        self.minor = int(string(self.call("GET", "/version").json(), "gitVersion").split(".")[1])
        self.discover()

    def call(
        self, method: str, path: str, body: Json = None, media: str = "application/json"
    ) -> requests.Response:
        try:
            return self.plane.http.request(method, path, json=body, headers={"Content-Type": media})
        except requests.RequestException as error:
            raise PlannerError(
                f"the rehearsal's API server stopped answering ({type(error).__name__})"
            ) from None

    def discover(self, groups: Iterable[str] | None = None) -> None:
        """All groups, or only those that may have changed."""
        listed = {"": ["v1"]} | {
            string(group, "name"): [string(v, "version") for v in mappings(group, "versions")]
            for group in mappings(self.call("GET", "/apis").json(), "groups")
        }
        wanted = set(listed if groups is None else groups)
        served = {kind: entry for kind, entry in self.served.items() if kind[0] not in wanted}
        for group, version in ((g, v) for g in wanted for v in listed.get(g, ())):
            answer = self.call("GET", _root(group, version))
            for entry in mappings(answer.json(), "resources") if answer.ok else ():
                if "/" not in entry["name"]:
                    blank = Served(entry["name"], entry["namespaced"], [])
                    served.setdefault((group, entry["kind"]), blank).versions.append(version)
        self.served = served

    def serves(self, kind: Kind, version: str) -> bool:
        return kind in self.served and version in self.served[kind].versions

    def path(self, key: ResourceId, version: str = "") -> str:
        """Of a collection, if the name is empty."""
        plural, namespaced, versions = self.served[key.type]
        namespace = quote(key.namespace, safe="") if namespaced else ""
        scope = f"/namespaces/{namespace}" if namespace else ""
        name = f"/{quote(key.name, safe='')}" if key.name else ""
        root = _root(key.group, version if version in versions else versions[0])
        return f"{root}{scope}/{plural}{name}"

    def get(self, key: ResourceId, version: str = "") -> Body | None:
        answer = self.call("GET", self.path(key, version)) if key.type in self.served else None
        return mapping(answer.json()) if answer is not None and answer.ok else None

    def all(self, kind: Kind) -> list[Body]:
        if kind not in self.served:
            return []
        answer = self.call("GET", self.path(ResourceId(*kind, "", "")))
        return mappings(answer.json(), "items") if answer.ok else []

    def create(self, key: ResourceId, body: Body) -> requests.Response:
        return self.call("POST", self.path(key._replace(name=""), version_of(body)), body)

    def patch(self, key: ResourceId, change: Body, subresource: str = "") -> requests.Response:
        path = self.path(key) + subresource
        return self.call("PATCH", path, change, "application/merge-patch+json")

    def apply(self, key: ResourceId, body: Body) -> None:
        """For the rehearsal's own objects, whose refusal is an error."""
        path = f"{self.path(key)}?fieldManager=rehearsal&force=true"
        if not (answer := self.call("PATCH", path, body, "application/apply-patch+yaml")).ok:
            raise PlannerError(f"the rehearsal cannot make {key.label}: {answer.reason}")

    def delete(self, key: ResourceId) -> None:
        if key.type in self.served:
            self.call("DELETE", self.path(key), {"propagationPolicy": "Background"})

    def ensure_namespace(self, name: str) -> None:
        self.create(ResourceId(*kinds.NAMESPACE, "", name), {"metadata": {"name": name}})


def id_of(kind: Kind, body: Body) -> ResourceId:
    metadata = mapping(body, "metadata")
    return ResourceId(*kind, string(metadata, "namespace"), string(metadata, "name"))


def version_of(body: Body) -> str:
    return string(body, "apiVersion").rpartition("/")[2]


def _root(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"
