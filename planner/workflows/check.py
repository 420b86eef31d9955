"""`planner check`: plans every Application as it stands, or across an upgrade of Kubernetes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from planner.analysis.analysis import Analysis
from planner.argocd.application import Application, renders
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.discovery import work_tree
from planner.discovery.children import with_children, with_unfound_children
from planner.discovery.members import DiscoveredApplication, arguments_for
from planner.discovery.ownership import owners_of
from planner.discovery.validators import with_validators
from planner.discovery.work_tree import WorkTree
from planner.load.context import RenderContext
from planner.load.options import KubeVersion, kube_version_of
from planner.load.target import Side, UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.arguments import Arguments
from planner.model.findings import SEVERITIES, Baseline, Finding
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import Plan, PlanPolicy
from planner.model.review import Entry, Review, Shard
from planner.model.verdict import Gate
from planner.planning import baseline
from planner.planning.run_rules import run_rules
from planner.render.source import locate_all
from planner.rules.api.served import api_removed
from planner.rules.sync.children import child_order
from planner.rules.values.own_values import render_fails
from planner.system import workers
from planner.system.workspace import Workspace, side_by_side
from planner.workflows.options import Flags, Scope, as_arguments, options_for
from planner.workflows.planning import plan_loaded
from planner.yamlio.fields import strings


def check(flags: Flags, from_kube: str | None, scope: Scope) -> Review:
    options = options_for(flags, Gate.CHECKOUT)
    start = None if from_kube is None else kube_version_of(from_kube, "--from-kube-version")
    if start is not None and (options.environment.kube or start).minor <= start.minor:
        raise PlannerError("--from-kube-version needs a later --kube-version")
    with Workspace() as workspace:
        tree = work_tree.read(options.environment, options.repository, scope.urls, workspace)
        checker, shard = (
            _Checker(tree, options.policy, as_arguments(flags), start),
            scope.shard or Shard(1, 1),
        )
        entries = checker.entries(shard.of(tree.members(scope.applications)))
        if shard.is_first and not scope.applications:
            roots = (root.application for root in tree.fleet.roots.values() if start is None)
            entries += filter(None, map(checker.order_of_root, roots))
        gaps = tree.gaps(scope.applications) if shard.is_first else []
    return Review(tuple(entries), (), scope.shard, is_of_checkout=True, gaps=tuple(gaps))


class _Checker:
    def __init__(
        self,
        tree: WorkTree,
        policy: PlanPolicy,
        flags: Arguments | None,
        from_kube: KubeVersion | None,
    ) -> None:
        self._tree, self._policy, self._flags, self._from_kube = tree, policy, flags, from_kube
        self._parents = {member.parent.name for member in tree.fleet.members if member.parent}

    def entries(self, members: Sequence[DiscoveredApplication]) -> list[Entry]:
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
        entry = Entry(
            app.name, member.home, "present", environment=self._tree.names.environment(member)
        )
        entry = replace(entry, location=self._tree.fleet.location_of(member))
        try:
            context = self._tree.context_of(member)
            if self._from_kube is not None:
                loaded = self._across_versions(context)
                failure = self._tree.public(loaded.failure) or None
                return replace(entry, plan=self._plan(loaded), error=failure)
            loaded = with_children(_load(context, context, self._arguments(member)))
            loaded = with_validators(loaded, member, self._tree.fleet, context)
            at_install = baseline.only_at_install(loaded.upgrade, self._policy)
            return replace(entry, plan=self._plan(loaded, at_install))
        except PlannerError as error:
            return replace(entry, error=self._tree.public(error))

    def order_of_root(self, root: Application) -> Entry | None:
        """How a root is applied is not known, so only the order of its children is judged."""
        source, context = root.sources[0], self._tree.context.of(root)
        values = [name.lstrip("/") for name in strings(source, "helm", "valueFiles")]
        own = Arguments.of(
            to=f"./{source['path']}", namespace=root.namespace, children=True, values=values
        )
        try:
            loaded = with_children(_load(context, context, own + self._flags))
            found = run_rules(Analysis(loaded.upgrade), self._policy).findings
            if not any(finding.rule == child_order.id for finding in found):
                return None
            others = Baseline.of(f for f in found if f.rule != child_order.id)
            plan = self._plan(replace(loaded, upgrade=loaded.upgrade.without(others)))
        except PlannerError:
            return None
        return Entry(root.document.file, root.document.file, "present", plan)

    def _across_versions(self, new: RenderContext) -> LoadedUpgrade:
        """A cluster starts from its own version, if it has one, and is never taken down."""
        today_on = replace(new.environment, kube=new.listed_kube or self._from_kube)
        old = replace(new, environment=today_on)
        loaded = _load(old, new if new.kube_minor > old.kube_minor else old, None)
        today = baseline.at_next_sync(loaded.upgrade, old.kube_minor, self._policy)
        # These two are about the new version of Kubernetes, whatever the old one says.
        kept = (api_removed.id, render_fails.id if loaded.failure else "")
        today = [finding for finding in today if finding.rule not in kept]
        notes = (*loaded.not_checked, *_blocked_already(today, old))
        cluster = replace(loaded.upgrade.cluster, earlier_minor=old.kube_minor)
        upgrade = replace(loaded.upgrade, cluster=cluster).without(Baseline.of(today))
        return replace(loaded, upgrade=upgrade, not_checked=notes)

    def _plan(self, loaded: LoadedUpgrade, more: Iterable[Finding] = ()) -> Plan:
        context = loaded.context
        assert context.application is not None
        owners = partial(owners_of, context.application, self._tree.fleet.members, context)
        plan = plan_loaded(
            with_unfound_children(loaded, self._tree.fleet), self._policy, owners
        ).plan
        findings = sorted([*plan.findings, *more], key=lambda f: SEVERITIES.index(f.severity))
        return replace(plan, findings=tuple(findings))

    def _arguments(self, member: DiscoveredApplication) -> Arguments | None:
        """For `planner apply`."""
        app = member.application
        if not (sources := list(filter(renders, app.sources))):
            return None
        children = Arguments.of(children=app.name in self._parents)
        return (
            arguments_for(app, sources[0], self._tree.names.label(member)) + children + self._flags
        )


def _load(old: RenderContext, new: RenderContext, arguments: Arguments | None) -> LoadedUpgrade:
    """The same sources on both sides. With a context for each, an empty render is no error."""
    assert new.application is not None
    sources = locate_all(new.application, new.repositories)
    version = sources[0].revision if sources else "HEAD"
    sides = (Side(replace(context), version, sources) for context in (old, new))
    return load(UpgradeTarget(next(sides), next(sides), apply_arguments=arguments))


def _blocked_already(findings: list[Finding], old: RenderContext) -> Iterator[NotChecked]:
    if rules := {code(f.rule) for f in findings if f.severity == "blocker"}:
        yield NotChecked(
            Reason.BLOCKED_ALREADY,
            f"It is blocked on Kubernetes 1.{old.kube_minor} already, by {listing(sorted(rules))}. "
            f"`planner check --kube-version 1.{old.kube_minor}` has the findings.",
        )
