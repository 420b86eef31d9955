"""Reads Applications from files, and expands ApplicationSets."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from planner.argocd import application_set
from planner.argocd.application import Application, documents_in
from planner.argocd.application_keys import check_keys
from planner.argocd.installation import Installation
from planner.argocd.templates import MissingKey
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import decode
from planner.kube import secrets
from planner.load.options import kube_version_of
from planner.render.helm import go_templates
from planner.sources.repositories import Repositories
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, Json, get, mapping, sequence, string
from planner.yamlio.reader import Document
from planner.yamlio.writer import as_text

#: Argo CD puts it on a cluster's Secret, if asked to.
_VERSION_LABEL = "argocd.argoproj.io/kubernetes-version"
SECRET_TYPE = "argocd.argoproj.io/secret-type"


def read_applications(
    path: Path, clusters: list[Body] | None, repositories: Repositories
) -> list[Application]:
    name = files.shown(path)
    if not (documents := documents_in(files.read_text(path), name)):
        raise PlannerError(f"{name}: holds no Argo CD Application or ApplicationSet")
    for document in documents:
        check_keys(document)
    return [app for found in documents for app in applications(found, repositories, clusters)]


def applications(
    document: Document, repositories: Repositories, clusters: list[Body] | None
) -> list[Application]:
    return application_set.expand(document, _Surroundings(repositories, clusters))


def read_clusters(path: Path) -> list[Body]:
    """A list of `name`, `server`, `labels` and `annotations`, or Argo CD's cluster Secrets."""
    found = []
    documents = (one for file in files_of_clusters(path) for one in _in_file(file))
    for document in (d for d in documents if not path.is_dir() or is_cluster_secret(d.value)):
        value = document.value
        for entry in (
            sequence(value) or sequence(value, "clusters") or sequence(value, "items") or [value]
        ):
            if get(entry, "kind") == "Secret":
                entry = cluster_of(entry)
            if not string(entry, "name") or not string(entry, "server"):
                raise PlannerError(f"{document.origin}: each cluster needs a `name` and a `server`")
            _check_context(entry, document.origin)
            version = as_text(entry.get("kube-version") or get(entry, "labels", _VERSION_LABEL))
            if version:
                kube_version_of(version, f"{document.origin}: `kube-version`")
            found.append({**entry, "kube-version": version})
    return found


def _check_context(entry: Body, origin: str) -> None:
    """A slip here would leave the cluster unread, in silence."""
    for key in get_close_matches("context", list(map(str, entry)), cutoff=0.8):
        if key != "context":
            raise PlannerError(f"{origin}: {key!r} is no key of a cluster. Did you mean `context`?")
        if not string(entry, key):
            raise PlannerError(
                f"{origin}: `context` must be the name of a kubectl context, in quotes"
            )


def _in_file(path: Path) -> Iterator[Document]:
    text = reader.quote_versions(files.read_text(path), "kube-version", _VERSION_LABEL)
    return reader.documents(text, files.shown(path))


def files_of_clusters(path: Path) -> list[Path]:
    """That file, or those with a cluster Secret in that folder."""
    if not path.is_dir():
        return [path]
    plain = (
        file for file in sorted(path.rglob("*.y*ml")) if file.is_file() and not file.is_symlink()
    )
    own = (file for file in plain if "templates" not in file.relative_to(path).parts)
    labelled = (file for file in own if SECRET_TYPE in decode(files.read_bytes(file)))
    return [file for file in labelled if any(is_cluster_secret(d.value) for d in _in_file(file))]


def is_cluster_secret(body: Json) -> bool:
    """One with an address that can be read, so none that is encrypted or a template."""
    is_one = (
        get(body, "kind") == "Secret" and get(body, "metadata", "labels", SECRET_TYPE) == "cluster"
    )
    return is_one and bool(re.fullmatch(r"https?://[^{<$]+", cluster_of(body)["server"]))


def cluster_of(secret: Body) -> Body:
    """What a cluster generator gets of Argo CD's Secret. Its credentials are left behind."""
    data = {key: secrets.decoded(value) for key, value in mapping(secret, "data").items()}
    data |= mapping(secret, "stringData")
    notes = mapping(secret, "metadata", "annotations")
    return {
        **{key: string(data, key) for key in ("name", "server", "project")},
        "labels": mapping(secret, "metadata", "labels"),
        "annotations": {key: value for key, value in notes.items() if "last-applied" not in key},
    }


@record
class _Surroundings:
    repositories: Repositories
    clusters: list[Body] | None

    @property
    def argocd(self) -> Installation:
        return self.repositories.argocd

    def paths(self, url: str, revision: str) -> tuple[list[str], list[str]]:
        tree = self.repositories.tree(url, revision)[0]
        folders, names = self.repositories.workspace.once(("listing", tree.root), tree.listing)
        return [folder for folder in folders if "/." not in f"/{folder}"], names

    def read(self, url: str, revision: str, paths: list[str]) -> list[Json]:
        tree = self.repositories.tree(url, revision)[0]
        found = [files.inside(tree.root, tree.root, path, "the file") for path in paths]
        tree.take(*found)
        return list(map(files.read_yaml, found, paths))

    def run_go_templates(
        self, texts: list[str], rows: list[Body], missing: MissingKey
    ) -> list[list[str]]:
        workspace, key = self.repositories.workspace, ("go", json.dumps([texts, rows]), missing)
        return workspace.once(key, lambda: go_templates.run(texts, rows, missing, workspace))
