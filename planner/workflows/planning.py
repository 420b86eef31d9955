"""Hands a loaded upgrade to the planning, and does the renders and searches that it asks for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from planner.argocd import objects
from planner.argocd.owners import Owner
from planner.common import progress
from planner.common.errors import PlannerError
from planner.kube.images import Image
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.load.between import ReleasesBetween
from planner.load.chart_changes import with_values
from planner.load.hops import releases_on_the_way, with_operator
from planner.load.name_places import place_of_name
from planner.load.sides import in_order
from planner.load.spec_change import spec_change
from planner.load.upgrade import LoadedUpgrade
from planner.model.plan import Planned, PlanPolicy
from planner.model.programs import LookedUp, Question
from planner.model.release import Upgrade
from planner.model.values import ChangedDefault, Setting
from planner.planning.assembly import plan_upgrade
from planner.planning.inputs import PlanInput
from planner.planning.neighbours import among
from planner.render.helm.template import all_values
from planner.yamlio.fields import FieldPath, put
from planner.yamlio.places import Location


def plan_loaded(
    loaded: LoadedUpgrade,
    policy: PlanPolicy,
    owners: Callable[[], list[Owner]] = list,
    beside: Sequence[Upgrade] = (),
) -> Planned:
    """`beside` are the upgrades of the other Applications that change on the same cluster."""
    progress.say("Planning")
    lookups, context = _Lookups(loaded, owners), loaded.context
    loaded = with_operator(loaded, lookups.between)
    sides = (loaded.renders.old, loaded.renders.new)
    old, new = ([all_values(p.helm, context.workspace) for p in side if p.helm] for side in sides)
    deciding = tuple(note for note in loaded.not_checked if note.fix)
    given = PlanInput(
        replace(among(loaded.upgrade, beside), passed_over=deciding),
        lookups,
        loaded.secrets,
        list(dict.fromkeys(note._replace(basis="") for note in loaded.not_checked if not note.fix)),
        context.application,
        spec_change(loaded.target),
        releases_on_the_way(loaded),
        old_values=old,
        new_values=new,
        is_unknown=loaded.renders.is_unknown,
        arguments=loaded.target.apply_arguments,
    )
    return plan_upgrade(given, policy)


class _Lookups:
    def __init__(self, loaded: LoadedUpgrade, find_owners: Callable[[], list[Owner]]) -> None:
        self._loaded, self._workspace = loaded, loaded.context.workspace
        self.between, self.owners = ReleasesBetween(loaded), cache(find_owners)

    @cached_property
    def _places(self) -> dict[ResourceId, Location]:
        new, scopes = self._loaded.upgrade.new, self._loaded.scopes
        plain = (
            part for part in self._loaded.renders.new if part.form == "files" and not new.by_olm
        )
        found = (document for part in plain for document in part.documents)
        return {objects.identify(d, new.namespace, scopes): Location(d.file, d.line) for d in found}

    def place_of(self, key: ResourceId) -> Location | None:
        return self._places.get(key)

    def image_pin(self, old: Image, new: Image) -> tuple[Setting, ...]:
        from planner.values.image_values import pinning

        compared = (chart.comparison for chart in self._loaded.charts)
        runs = (one.run.with_only(one.accepted) if one.accepted else one.run for one in compared)
        return next(filter(None, (pinning(run, old, new, self._workspace) for run in runs)), ())

    def value_keys(
        self, key: ResourceId, name: str, texts: set[str], is_new: bool
    ) -> list[FieldPath]:
        from planner.values.map.mapping import texts_map

        renders = self._loaded.renders
        runs = (part.helm for part in (renders.new if is_new else renders.old) if part.helm)
        maps = (texts_map(run, self._workspace) for run in runs)
        return [found for own in maps for found in own.keys_at(key.kind, key.name, name, texts)]

    def _looks_up(self) -> bool:
        target, context = self._loaded.target, self._loaded.context
        request, environment = target.request, context.environment
        is_on_disk = request.source and Path(request.source).exists()
        sources = target.new.sources
        is_remote = any(at.pins or not (at.tree.trusted or is_on_disk) for at in sources)
        names_paths = request.source or (request.to and request.is_path(request.to))
        is_wanted = environment.online or is_remote or (context.application and not names_paths)
        return bool(is_wanted) and not environment.offline

    def programs(self, images: list[Image], questions: list[Question]) -> LookedUp | None:
        if not self._looks_up():
            return None
        from planner.upstream.look_ups import look_up

        found = look_up(images, questions, self._workspace)
        return replace(found, place_of=cache(partial(place_of_name, self._loaded)))

    def with_defaults(
        self, chart: int, defaults: list[ChangedDefault], twice: bool
    ) -> list[Inventory]:
        loaded, (number, compared) = self._loaded, self._loaded.charts[chart]
        parts = list(loaded.renders.new)
        if not parts[number].helm or (compared.change.refusal and compared.accepted is None):
            return []
        values = compared.accepted or all_values(compared.run, self._workspace)
        for default in defaults:
            values = put(values, default.key, default.old)

        def render(attempt: int) -> Inventory:
            parts[number] = with_values(
                parts[number], compared.run, values, self._workspace, attempt
            )
            return loaded.objects_of(in_order(parts, loaded.context.application))

        try:
            return [render(0), render(1)] if twice else [render(0)]
        except PlannerError:
            return []
