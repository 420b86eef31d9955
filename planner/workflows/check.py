"""Plans every Application of the checkout: as it stands, or across an upgrade of Kubernetes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from planner.analysis.analysis import Analysis
from planner.argocd.application import Application, renders
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.discovery.children import with_children, with_unfound_children
from planner.discovery.members import DiscoveredApplication, arguments_for
from planner.discovery.ownership import owners_of
from planner.discovery.work_tree import WorkTree
from planner.kube.inventory import Inventory
from planner.load.context import RenderContext, on_its_cluster
from planner.load.target import Side, UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.findings import SEVERITIES, Finding
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan
from planner.model.release import Upgrade
from planner.model.review import Entry, Review
from planner.planning.assembly import plan_upgrade
from planner.planning.run_rules import knowing, run_rules
from planner.render.source import locate_all
from planner.rules.sync.children import child_order
from planner.rules.values.own_values import render_fails
from planner.system import workers
from planner.system.workspace import side_by_side
from planner.yamlio.fields import strings


def check(tree: WorkTree, from_kube: str | None, shard: tuple[int, int] | None) -> Review:
    number, total = shard or (1, 1)
    members = tree.members[number - 1 :: total]
    checker = _Checker(tree, from_kube)
    names = Counter(member.application.name for member in tree.members)
    entries = [
        replace(entry, has_namesake=names[entry.application] > 1)
        for entry in checker.entries(members)
    ]
    if number == 1 and not from_kube:
        roots = (root.application for root in tree.fleet.roots.values())
        entries += filter(None, map(checker.order_of_root, roots))
    notes = tree.not_checked() if number == 1 else []
    label = "{}/{}".format(*shard) if shard else None
    return Review(tuple(entries), tuple(notes), label, is_of_checkout=True)


class _Checker:
    def __init__(self, tree: WorkTree, from_kube: str | None) -> None:
        self._tree, self._from_kube = tree, from_kube
        self._parents = {member.parent.name for member in tree.fleet.members if member.parent}

    def entries(self, members: list[DiscoveredApplication]) -> list[Entry]:
        if not workers.can_spread(len(members)):
            return side_by_side(self._entry, members)
        # The workers inherit what is downloaded, and the code that the first plan loads.
        self._tree.context.workspace.folder()
        side_by_side(self._download, members)
        done = {-1: self._entry(members[0])}
        for index, entry in workers.spread(self._entry, members[1:]):
            done[index] = entry
            progress.say(f"Checked {len(done)} of {len(members)} Applications")
        return [done[index] for index in sorted(done)]

    def _download(self, member: DiscoveredApplication) -> None:
        with suppress(PlannerError):  # Its entry will have the error.
            locate_all(member.application, self._tree.context.repositories)

    def _entry(self, member: DiscoveredApplication) -> Entry:
        app = member.application
        progress.say(f"Checking {app.name}")
        entry = Entry(app.name, member.home, "present")
        try:
            if self._from_kube:
                loaded = self._across_versions(app)
                failure = self._tree.public(loaded.failure) or None
                return replace(entry, plan=self._plan(loaded), error=failure)
            context = self._tree.context_of(app)
            loaded = with_children(_load(context, context, self._arguments(member)))
            return replace(entry, plan=self._plan(loaded, _at_first_install(loaded)))
        except PlannerError as error:
            return replace(entry, error=self._tree.public(error))

    def order_of_root(self, root: Application) -> Entry | None:
        """How a root is applied is not known, so only the order of its children is judged."""
        source, context = root.sources[0], self._tree.context_of(root)
        words = ["--to", f"./{source['path']}", "--namespace", root.namespace, "--children"]
        for name in strings(source, "helm", "valueFiles"):
            words += ["--values", name.lstrip("/")]
        try:
            loaded = with_children(_load(context, context, (*words, *self._flags)))
            found = run_rules(Analysis(loaded.upgrade), context.options.accept).findings
            if not any(finding.rule == child_order.id for finding in found):
                return None
            plan = self._plan(_knowing(loaded, (f for f in found if f.rule != child_order.id)))
        except PlannerError:
            return None
        return Entry(root.document.file, root.document.file, "present", plan)

    def _across_versions(self, application: Application) -> LoadedUpgrade:
        """A cluster starts from its own version, if it has one, and is never taken down."""
        new = self._tree.context_of(application)
        old = replace(new, options=replace(new.options, kube_version=self._from_kube))
        old = on_its_cluster(old, self._tree.clusters)
        loaded = _load(old, new if new.kube_minor > old.kube_minor else old, None)
        today = _at_next_sync(loaded.upgrade, old)
        today = [f for f in today if f.rule != render_fails.id or not loaded.failure]
        notes = (*loaded.not_checked, *_blocked_already(today, old))
        return _knowing(replace(loaded, not_checked=notes), today)

    def _plan(self, loaded: LoadedUpgrade, more: Iterable[Finding] = ()) -> Plan:
        """Every finding counts, though none is new in the sense of a pull request."""
        context = loaded.context
        assert context.application is not None
        owners = partial(owners_of, context.application, self._tree.fleet.members, context)
        plan = plan_upgrade(with_unfound_children(loaded, self._tree.fleet), owners).plan
        findings = [*(replace(finding, new=True) for finding in plan.findings), *more]
        return replace(
            plan,
            findings=tuple(sorted(findings, key=lambda f: SEVERITIES.index(f.severity))),
            not_checked=tuple(
                n for n in plan.not_checked if n.reason is not Reason.UNUSED_ACCEPTANCE
            ),
        )

    @property
    def _flags(self) -> tuple[str, ...]:
        return self._tree.given.as_arguments() or ()

    def _arguments(self, member: DiscoveredApplication) -> tuple[str, ...] | None:
        """For `planner apply`, as run from the root of the repository."""
        app, fleet = member.application, self._tree.fleet
        sources = list(filter(renders, app.sources))
        file = fleet.file_of(member)
        if not sources or not file:
            return None
        words = arguments_for(app, sources[0], file)
        if app.name in self._parents:
            words.append("--children")
        return (*words, *self._flags)


def _load(
    old: RenderContext, new: RenderContext, arguments: tuple[str, ...] | None
) -> LoadedUpgrade:
    """The same sources on both sides. With a context for each, an empty render is no error."""
    assert new.application is not None
    sources = locate_all(new.application, new.repositories)
    version = sources[0].revision if sources else "HEAD"
    sides = (Side(replace(context), version, sources) for context in (old, new))
    return load(UpgradeTarget(next(sides), next(sides), apply_arguments=arguments))


def _at_next_sync(upgrade: Upgrade, context: RenderContext) -> list[Finding]:
    """What the old side meets with no upgrade. A chart's random values change even then."""
    old, cluster = upgrade.old, replace(upgrade.cluster, kube_minor=context.kube_minor)
    renders = [old]
    if old.second_render is not None:
        renders.append(replace(old, objects=old.second_render, second_render=old.objects))
    syncs = (Analysis(replace(upgrade, new=render, cluster=cluster)) for render in renders)
    return [
        finding for sync in syncs for finding in run_rules(sync, context.options.accept).findings
    ]


def _blocked_already(findings: list[Finding], old: RenderContext) -> Iterator[NotChecked]:
    if rules := {code(f.rule) for f in findings if f.severity == "blocker"}:
        yield NotChecked(
            Reason.BLOCKED_ALREADY,
            f"It is blocked on Kubernetes 1.{old.kube_minor} already, by {listing(sorted(rules))}. "
            f"`planner check --kube-version 1.{old.kube_minor}` has the findings.",
        )


def _knowing(loaded: LoadedUpgrade, findings: Iterable[Finding]) -> LoadedUpgrade:
    return replace(loaded, upgrade=knowing(loaded.upgrade, findings))


def _at_first_install(loaded: LoadedUpgrade) -> list[Finding]:
    """The warnings and blockers that syncing it again does not have."""
    upgrade, accept = loaded.upgrade, loaded.context.options.accept
    first = replace(upgrade, old=replace(upgrade.old, objects=Inventory()), charts=())
    if not (found := run_rules(Analysis(first), accept).warnings_and_blockers):
        return []
    again = run_rules(Analysis(upgrade), accept, {finding.rule for finding in found}).alarm_keys
    return [replace(f, only_at_install=True) for f in found if f.keys.isdisjoint(again)]
