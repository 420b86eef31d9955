"""The Argo CD that a repository installs: its version, settings, plugins and clusters."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from planner.argocd.application import Application
from planner.argocd.installation import BUILD_OPTIONS, KNOWN_SETTINGS, PARAMETERS, SETTINGS
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.discovery import own_plugins
from planner.discovery.dependents import outline_of
from planner.discovery.inputs import inputs, texts_of
from planner.discovery.plain_files import maps_in, plain_files
from planner.discovery.roots import as_application, is_test_data
from planner.discovery.scan import scan
from planner.discovery.work_tree import WorkTree
from planner.kube import secret_fields
from planner.kube.images import Image
from planner.load.applications import SECRET_TYPE, cluster_of, is_cluster_secret
from planner.load.config import DeclaredRoot
from planner.load.sides import documents_of
from planner.model.setup import OwnArgoCD
from planner.sources.git import public
from planner.sources.repositories import Repositories
from planner.system.workspace import side_by_side
from planner.yamlio.fields import Body, get, mapping, string
from planner.yamlio.writer import as_text

_INSTALLS = re.compile(
    r"argoproj/argo-cd\S*/manifests|argoproj/argocd\b(?!-)"
    rf"|(name|chart)'?: '?(argo-cd|{SETTINGS})\b"
)
_PINNED = re.compile(r"argoproj/argo-cd(?:/|(?:\.git)?/\S*\?(?:ref|version)=)(v?\d+\.\d+\.\d+)")


def find(tree: WorkTree) -> OwnArgoCD:
    side, installers = tree.context.repositories, _installers(tree)
    renders = side_by_side(lambda app: _objects(app, tree), installers)
    texts = (outline_of(app, side).text for app in installers)
    pinned = [version for text in texts for version in _PINNED.findall(text)]
    objects = [body for found, _ in renders for body in found]
    running = [tag for tag in _image_tags(objects) if versions.is_exact(tag)] or pinned
    clusters, folder = _clusters_and_folder(objects, side)
    return OwnArgoCD(
        versions.ordered({version.removeprefix("v") for version in running}),
        _agreed([own for found, _ in renders if (own := _settings(found))]),
        own_plugins.in_files(side) | own_plugins.commands(objects),
        clusters,
        folder,
        {app.name: why for app, (_, why) in zip(installers, renders, strict=True) if why},
    )


def _installers(tree: WorkTree) -> list[Application]:
    """The Applications that do, or else the folders that someone applies by hand."""
    side = tree.context.repositories

    def installs(application: Application) -> bool:
        with suppress(PlannerError):
            return bool(_INSTALLS.search(outline_of(application, side).text))
        return False

    if found := [m.application for m in tree.fleet.members if installs(m.application)]:
        return found
    folders = scan(side.own_tree, side.workspace).buildable
    guesses = (as_application(DeclaredRoot(f), side) for f in folders if not is_test_data(f))
    return list(filter(installs, guesses))


def _objects(application: Application, tree: WorkTree) -> tuple[list[Body], str]:
    """If it does not render, those that are written out in its files, and the error."""
    side = tree.context.repositories
    try:
        return [d.value for d in documents_of(application, tree.context.of(application))], ""
    except PlannerError as error:
        texts = texts_of(inputs(application, side), side).values()
        return [body for text in texts if SETTINGS in text for body in maps_in(text)], tree.public(
            error
        )


def _image_tags(objects: list[Body]) -> Iterator[str]:
    """Of the program that syncs. Tools beside it may have the same image at another version."""
    for body in objects:
        if string(body, "metadata", "name").endswith("application-controller"):
            pod = mapping(body, "spec", "template", "spec")
            yield Image.parse(string(pod, "containers", 0, "image")).tag


def _settings(objects: list[Body]) -> dict[str, str]:
    return {
        key: as_text(value)
        for body in objects
        if body.get("kind") == "ConfigMap"
        and get(body, "metadata", "name") in (SETTINGS, PARAMETERS)
        for key, value in mapping(body, "data").items()
        if value and (key == BUILD_OPTIONS or KNOWN_SETTINGS.fullmatch(key))
    }


def _agreed(each: list[dict[str, str]]) -> dict[str, str]:
    first = each[0] if each else {}
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in each)}


def _clusters_and_folder(rendered: list[Body], side: Repositories) -> tuple[list[Body], str]:
    """The folder is that of their Secrets, if all of those are plain files."""
    labelled = plain_files(side, SECRET_TYPE).items()
    plain = {n: own for n, own in labelled if "/templates/" not in f"/{n}" and _clusters(own)}
    written = [body for own in plain.values() for body in own]
    clusters = _clusters([*rendered, *written])
    if not plain or len(_clusters(written)) < len(clusters):
        return clusters, ""
    return clusters, posixpath.commonpath(list(map(posixpath.dirname, plain))) or "."


def _clusters(objects: list[Body]) -> list[Body]:
    found = (_without_secrets(cluster_of(body)) for body in objects if is_cluster_secret(body))
    return [alike[0] for alike in grouped(found, lambda cluster: cluster["name"]).values()]


def _without_secrets(cluster: Body) -> Body:
    hidden = secret_fields.of_values(cluster["annotations"]).texts
    notes = {
        k: v for k, v in cluster["annotations"].items() if not any(t in str(v) for t in hidden)
    }
    return cluster | {"server": public(cluster["server"]), "annotations": notes}
