"""An AppProject: the sources, destinations and kinds that it allows, and its sync windows."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planner.common import globs
from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.kube.selectors import selects
from planner.yamlio.fields import Body, mapping, mappings, sequence, string, strings
from planner.yamlio.writer import as_text

#: The lists that a project also gets from its global projects.
_INHERITED = """
    clusterResourceWhitelist clusterResourceBlacklist namespaceResourceWhitelist
    namespaceResourceBlacklist syncWindows sourceRepos destinations
    """.split()


_WINDOW_FORMS = {
    "schedule": r"((CRON_)?TZ=\S+\s+)?([\w*?/,-]+\s+){4}[\w*?/,-]+",
    "duration": r"0|[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+",
}


class Address(NamedTuple):
    """Of a cluster. A part that is not known is empty."""

    name: str
    server: str


def fits(text: str, pattern: str) -> bool:
    """A `!` at its start turns the pattern round."""
    return globs.matches(text, pattern.removeprefix("!")) != pattern.startswith("!")


@record
class Project:
    name: str
    #: With what its global projects add.
    spec: Body

    @property
    def is_deleted(self) -> bool:
        return self.spec.get("deleted") is True

    def may_allow_less_than(self, old: "Project | None") -> bool:
        """False if it only adds to what it allows. With no `old`, nothing is known of that."""
        if old is None:
            return True
        if any(any(unreadable(window)) for window in mappings(self.spec, "syncWindows")):
            return True
        for key in (key for key in _INHERITED if key != "syncWindows"):
            was, now = sequence(old.spec, key), sequence(self.spec, key)
            added, dropped = ([x for x in a if x not in b] for a, b in ((now, was), (was, now)))
            starts_a_list = key == "namespaceResourceWhitelist" and old.spec.get(key) is None
            denies = "Blacklist" in key or "'!" in repr(added) or starts_a_list
            if (added and denies) or (dropped and "Blacklist" not in key):
                return True
        return False

    def permits_source(self, url: str) -> bool:
        def is_matched(pattern: str) -> bool:
            bare = _normalized(pattern.removeprefix("!"))
            return globs.matches_url(_normalized(url), bare) != pattern.startswith("!")

        patterns = strings(self.spec, "sourceRepos")
        is_denied = any(p.startswith("!") and not is_matched(p) for p in patterns)
        return any(map(is_matched, patterns)) and not is_denied

    def permits_destination(self, cluster: Address, namespace: str) -> bool | None:
        """None if that depends on the cluster's name or address, whichever is not known."""
        entries = mappings(self.spec, "destinations")
        unknown = next((part for part in Address._fields if not getattr(cluster, part)), "")
        guesses = ["another", *(string(entry, unknown).removeprefix("!") for entry in entries)]
        possible = (
            [cluster._replace(**{unknown: g}) for g in guesses if g] if unknown else [cluster]
        )
        answers = {_is_destination(entries, one, namespace) for one in possible}
        return answers.pop() if len(answers) == 1 else None

    def list_against(self, key: ResourceId) -> str:
        """The name of the list that keeps its kind out. Empty if none does."""
        scope = "namespace" if key.namespace else "cluster"

        def is_in(name: str) -> bool:
            return any(
                globs.matches(key.group, string(entry, "group"))
                and globs.matches(key.kind, string(entry, "kind"))
                and (key.namespace or globs.matches(key.name, string(entry, "name") or "*"))
                for entry in mappings(self.spec, name)
            )

        allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
        if not is_in(allowed) and (scope == "cluster" or self.spec.get(allowed) is not None):
            return allowed
        return denied if is_in(denied) else ""

    def hides(self, key: ResourceId, cluster: Address) -> bool:
        """Argo CD does not look at a live object that the project does not allow."""
        is_elsewhere = key.namespace and self.permits_destination(cluster, key.namespace) is False
        return bool(is_elsewhere or self.list_against(key))

    def windows_for(self, application: str, cluster: Address, namespace: str) -> list[Body]:
        values = {"applications": [application], "clusters": [*cluster], "namespaces": [namespace]}

        def applies(window: Body) -> bool:
            found = [
                any(text and globs.matches(text, p) for text in texts for p in strings(window, key))
                for key, texts in values.items()
                if strings(window, key)
            ]
            return bool(found) and (all(found) if window.get("andOperator") else any(found))

        return list(filter(applies, mappings(self.spec, "syncWindows")))


class MissingProject(NamedTuple):
    name: str
    #: The names of those that there are.
    others: tuple[str, ...]
    #: Argo CD's own cluster was asked.
    is_certain: bool


def unreadable(window: Body) -> Iterator[tuple[str, str]]:
    """Each field of a sync window that Argo CD cannot parse, with its text."""
    for field, form in _WINDOW_FORMS.items():
        if not re.fullmatch(form, text := as_text(window.get(field)).strip()):
            yield field, text


def deleted(name: str) -> Body:
    """Stands for a project that a pull request deletes."""
    return {"metadata": {"name": name}, "spec": {"deleted": True}}


def project_named(name: str, known: Iterable[Body], global_projects: list[Body]) -> Project | None:
    """Of two with that name, the later. `global_projects` is the setting of `argocd-cm`."""
    by_name = {string(body, "metadata", "name"): body for body in known}
    if name not in by_name:
        return None
    spec, labels = mapping(by_name[name], "spec"), mapping(by_name[name], "metadata", "labels")
    for entry in global_projects:
        other = string(entry, "projectName")
        if other != name and selects(mapping(entry, "labelSelector"), labels):
            if other not in by_name:
                return None  # What it allows is not known.
            more = {key: sequence(by_name[other], "spec", key) for key in _INHERITED}
            spec = spec | {key: [*sequence(spec, key), *own] for key, own in more.items() if own}
    return Project(name, spec)


def _normalized(url: str) -> str:
    url = url.strip().lower().removesuffix(".git")
    if re.match(r"[^/:]*@[^/]*:", url):  # `git@host:path`
        url = url.replace(":", "/", 1)
    return url.removeprefix("ssh://")


def _is_destination(entries: list[Body], cluster: Address, namespace: str) -> bool:
    """An entry with a `!` that it does not fit denies it, whatever the others say."""
    is_allowed = False
    for entry in entries:
        patterns = [string(entry, key) for key in ("name", "server", "namespace")]
        fitting = list(map(fits, (*cluster, namespace), patterns))
        by_name, by_server, in_namespace = fitting
        no_name, no_server, no_namespace = (
            pattern.startswith("!") and not does
            for pattern, does in zip(patterns, fitting, strict=True)
        )
        if (by_name or by_server) and in_namespace:
            is_allowed = True
        elif no_name or (no_server and in_namespace) or (no_namespace and by_server):
            return False
    return is_allowed
