"""Reads what an upgrade touches from a live cluster, with `kubectl get` and nothing else."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from planner.argocd import objects
from planner.argocd.installation import PARAMETERS, SETTINGS
from planner.argocd.owners import DEFAULT_HOME
from planner.common import limits, progress
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import code, decode, listing
from planner.kube import kinds, secrets
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.resource import ResourceId
from planner.load.cluster_queries import Query, queries_for, queries_of_policies
from planner.load.options import KubeVersion
from planner.model.not_checked import NotChecked, Reason
from planner.system import process
from planner.system.workspace import Workspace, side_by_side
from planner.yamlio.fields import Body, mapping, mappings, string
from planner.yamlio.reader import Document

_WITHHELD = secrets.encoded("set")


class _Served(NamedTuple):
    plural: str
    version: str
    namespaced: bool


@dataclass
class Snapshot:
    documents: list[Document] = field(default_factory=list)
    #: The kinds of which every object was read.
    complete: set[Kind] = field(default_factory=set)
    #: What else was asked for. An empty name stands for all of a kind in that namespace.
    searched: set[ResourceId] = field(default_factory=set)
    notes: list[NotChecked] = field(default_factory=list)


class LiveCluster:
    def __init__(self, context: str, workspace: Workspace) -> None:
        progress.say(f"Reading the cluster {context}")
        self._context, self._workspace = context, workspace
        version = self._kubectl("get", "--raw=/version")
        found = re.search(r'"gitVersion":\s*"v1\.([0-9]+)\.([0-9]+)', version)
        if not found:
            raise PlannerError(f"the kubectl context {context}: the server did not say its version")
        self.version = KubeVersion(int(found[1]), int(found[2]))
        self._served: dict[Kind, _Served] = {}
        # An aggregated API that is down fails the command, which still lists the others.
        for line in self._kubectl("api-resources", "--no-headers", partial=True).splitlines():
            plural, *_, api_version, namespaced, kind = line.split()
            group, _, version = api_version.rpartition("/")
            self._served[group, kind] = _Served(plural, version, namespaced == "true")

    @property
    def scopes(self) -> dict[Kind, bool]:
        return {kind: served.namespaced for kind, served in self._served.items()}

    def api_versions(self) -> list[str]:
        """Each `group/version`, and each kind in every version that serves it."""
        listed = self._kubectl("api-versions", partial=True).split()
        found = {f"{g}/{s.version}/{kind}".lstrip("/") for (g, kind), s in self._served.items()}
        groups = grouped(listed, lambda api: api.rpartition("/")[0])
        several = [api for apis in groups.values() if len(apis) > 1 for api in apis]
        return [*listed, *sorted(found.union(*side_by_side(self._kinds_in, several)))]

    def _kinds_in(self, api: str) -> list[str]:
        try:
            resources = mappings(
                json.loads(self._kubectl("get", f"--raw=/apis/{api}")), "resources"
            )
        except (PlannerError, ValueError):
            return []  # An aggregated API that is down.
        return [f"{api}/{string(r, 'kind')}" for r in resources if "/" not in string(r, "name")]

    def argocd_settings(self, home: str = DEFAULT_HOME) -> list[Body]:
        answer = self._get(Query(kinds.CONFIG_MAP, home, (SETTINGS, PARAMETERS)))
        return answer if isinstance(answer, list) else []

    def read(self, old: Inventory, new: Inventory, instances: list[Kind]) -> Snapshot:
        snapshot, refused = Snapshot(), dict[str, bool]()
        self._ask(queries_for(old, new, instances, self.scopes), snapshot, refused)
        found = (one for one in snapshot.documents if "Policy" in string(one.value, "kind"))
        policies = objects.live(list(found), "", self.scopes)
        names = {kind: served.plural for kind, served in self._served.items()}
        self._ask(list(queries_of_policies(old, new, policies, names)), snapshot, refused)
        for forbidden, plurals in grouped(sorted(refused), refused.__getitem__).items():
            message = (
                f"The context {'may' if forbidden else 'could'} not read "
                f"{listing(map(code, plurals), 40)}; "
                "what depends on them stays unchecked."
            )
            snapshot.notes.append(NotChecked(Reason.NOT_ALLOWED_TO_READ, message))
        return snapshot

    def _ask(self, queries: list[Query], snapshot: Snapshot, refused: dict[str, bool]) -> None:
        """`refused` has each plural that could not be read, and whether it was forbidden."""
        snapshot.complete |= {q.kind for q in queries if q.kind not in self._served}
        open_kinds = self._served.keys() - snapshot.complete
        queries = [query for query in dict.fromkeys(queries) if query.kind in open_kinds]
        for query, answer in zip(queries, side_by_side(self._get, queries), strict=True):
            if isinstance(answer, PlannerError):
                refused[self._served[query.kind].plural] = "forbidden" in str(answer).lower()
                continue
            snapshot.documents += [Document(item, f"context {self._context}", 1) for item in answer]
            if not query.namespace and not query.names:
                snapshot.complete.add(query.kind)
            names = query.names or ("",)
            snapshot.searched |= {ResourceId(*query.kind, query.namespace, n) for n in names}

    def objects_in(self, namespace: str, *wanted: Kind) -> list[Body]:
        """As many of them as the context may read."""
        answers = (self._get(Query(kind, namespace)) for kind in wanted if kind in self._served)
        return [body for answer in answers if isinstance(answer, list) for body in answer]

    def _get(self, query: Query) -> list[Body] | PlannerError:
        """Many Applications ask for the same."""
        return self._workspace.once((self._context, query), lambda: self._read(query))

    def _read(self, query: Query) -> list[Body] | PlannerError:
        plural, version, _ = self._served[query.kind]
        place = f"--namespace={query.namespace}" if query.namespace else "--all-namespaces"
        words = ["get", "--output=json", "--show-managed-fields", "--ignore-not-found"]
        words += [place] if query.namespace or not query.names else []
        try:
            text = self._kubectl(*words, "--", f"{plural}.{version}.{query.kind[0]}", *query.names)
        except PlannerError as error:
            return error
        answer = json.loads(text or '{"items": []}')
        items = mappings(answer, "items") if string(answer, "kind") in ("", "List") else [answer]
        return [_without_values(item) if query.kind == kinds.SECRET else item for item in items]

    def _kubectl(self, *words: str, partial: bool = False) -> str:
        flags = [f"--context={self._context}", f"--request-timeout={limits.REQUEST_SECONDS}s"]
        done = process.run(["kubectl", *flags, *words])
        if done.returncode and not (partial and done.stdout):
            raise PlannerError(
                f"the kubectl context {self._context}: {process.complaint(done)[-300:]}"
            )
        return decode(done.stdout)


def live_cluster(context: str | None, workspace: Workspace) -> LiveCluster | None:
    if not context:
        return None
    return workspace.once(("cluster", context), lambda: LiveCluster(context, workspace))


def _without_values(secret: Body) -> Body:
    """Only whether each key has a value is kept."""
    data = {key: _WITHHELD if value else "" for key, value in mapping(secret, "data").items()}
    return {**secret, "data": data}
