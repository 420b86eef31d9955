"""Renders the children of an app of apps, so that their order can be judged."""

from dataclasses import replace

from planner.argocd import objects
from planner.argocd.application import APPLICATION, Application, is_argo
from planner.common import progress
from planner.common.text import code, listing
from planner.discovery.dependents import objects_in
from planner.discovery.members import Fleet
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.load.upgrade import LoadedUpgrade
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import Child
from planner.render import renderers
from planner.system.workspace import side_by_side
from planner.yamlio.fields import strings


def with_children(loaded: LoadedUpgrade) -> LoadedUpgrade:
    """A parent cannot wait for the Applications of an ApplicationSet, so those are left out."""
    upgrade, scopes = loaded.upgrade, loaded.scopes
    found = {
        objects.identify(document, upgrade.new.namespace, scopes): Application(
            document.value, document
        )
        for document in renderers.documents(loaded.renders.new)
        if is_argo(document.value) and document.value["kind"] == APPLICATION
    }
    found = {
        k: app
        for k, app in found.items()
        if k in upgrade.new.objects and app.name != upgrade.new.name
    }
    if len(found) < 2:
        return loaded

    def render(child: tuple[int, Application]) -> Inventory | None:
        progress.say(f"Rendering child {child[0]} of {len(found)} of {upgrade.new.name}")
        return objects_in(child[1], loaded.context, scopes)

    rendered = side_by_side(render, enumerate(found.values(), 1))
    children = {
        key: Child(app.cluster, own, _created_namespace(app))
        for (key, app), own in zip(found.items(), rendered, strict=True)
        if own is not None
    }
    notes = loaded.not_checked
    if unread := [code(key.name) for key in found if key not in children]:
        message = f"The order of the children leaves out {listing(unread)}, which did not render."
        notes += (NotChecked(Reason.UNREADABLE, message),)
    return replace(loaded, upgrade=replace(upgrade, children=children), not_checked=notes)


def _created_namespace(application: Application) -> str:
    options = strings(application.body, "spec", "syncPolicy", "syncOptions")
    return application.namespace if "CreateNamespace=true" in options else ""


def with_unfound_children(loaded: LoadedUpgrade, fleet: Fleet) -> LoadedUpgrade:
    """Notes the Applications that it makes and that are not among those that were found."""
    made = loaded.upgrade.new.objects.of_kind(kinds.APPLICATION, kinds.APPLICATION_SET)
    if not (unfound := [r for r in made if r.id.name not in fleet.known_names]):
        return loaded
    old = loaded.upgrade.old.objects
    changes = any(r.id not in old or old[r.id].spec != r.spec for r in unfound)
    message = (
        f"It makes {listing(code(r.id.name) for r in unfound)}, whose own objects were not planned."
    )
    fix = "Run the planner in the repository that defines them."
    note = NotChecked(Reason.OTHER_REPOSITORY, message, fix)
    if not changes:
        note = NotChecked(Reason.OTHER_REPOSITORY, f"{message} {fix}")
    return replace(loaded, not_checked=(*loaded.not_checked, note))
