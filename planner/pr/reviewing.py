"""Plans each affected Application, from the merge base to the head."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from planner.argocd.policy import policy_of
from planner.errors import PlannerError
from planner.fleet.finding import Finder, Fleet, Member
from planner.grouping import grouped
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.kube.yaml_reader import Document
from planner.model.plan import UNUSED_ACCEPTANCE, Plan
from planner.model.upgrade import Neighbour, Upgrade
from planner.planning.assembly import make_plan
from planner.planning.gathering import Gathered, assemble
from planner.planning.options import Options
from planner.planning.ownership import documents_of, owners_of
from planner.planning.route import Route
from planner.planning.setting import Setting, setting_for
from planner.planning.sides import Side, render_sides
from planner.planning.subject import Subject, pinnable_charts
from planner.pr.affected import Pair, affected, other_urls, refuse_new_mistakes, unreadable
from planner.pr.branch import Branch
from planner.pr.review import Entry, Review
from planner.pr.settings import Settings, read_settings
from planner.sources import config, render, versions
from planner.sources.application import Application
from planner.sources.helm import as_text
from planner.sources.render import Located
from planner.sources.repositories import Repositories, root_of
from planner.sources.workspace import side_by_side
from planner.text import code


def review(branch: Branch, given: Options, shard: tuple[int, int] | None) -> Review:
    return _Reviewer(branch, given, read_settings(branch, given)).run(shard)


class _Reviewer:
    def __init__(self, branch: Branch, given: Options, settings: Settings) -> None:
        self._branch, self._given, self._settings = branch, given, settings
        self._common = setting_for(settings.options, branch.head, None, "")
        #: The Applications at the base.
        self._running: list[Member] = []

    def run(self, shard: tuple[int, int] | None) -> Review:
        branch, (number, total) = self._branch, shard or (1, 1)
        base, head = self._fleet(0), self._fleet(1)
        self._running = base.members
        refuse_new_mistakes(base, head, branch)
        pairs = affected(base, head, branch)
        entries = self._entries(pairs, range(number - 1, len(pairs), total))
        names = [
            Counter(member.application.name for member in fleet.members) for fleet in (base, head)
        ]
        entries = [
            replace(e, has_namesake=any(side[e.application] > 1 for side in names)) for e in entries
        ]
        notes = []
        if number == 1:
            notes = [
                *self._settings.notes,
                *other_urls(head, branch),
                *([] if shard else self._unused(entries)),
            ]
            failures = [
                *unreadable(base, head, branch),
                (config.FILE_NAME, self._settings.error, True),
            ]
            for home, error, concerns in failures:
                if not error or any(
                    entry.error and entry.error in self._public(error) for entry in entries
                ):
                    continue
                if concerns:
                    entries.append(Entry(home, home, "changed", error=self._public(error)))
                else:
                    notes.append(f"Not looked at: {code(self._public(error))}")
        return Review(tuple(entries), tuple(notes), "{}/{}".format(*shard) if shard else None)

    def _entries(self, pairs: list[Pair], own: Sequence[int]) -> list[Entry]:
        """Another shard's Applications are rendered too only where they could bear on these."""

        def gather(numbers: Sequence[int]) -> dict[int, Gathered | PlannerError]:
            return dict(
                zip(numbers, side_by_side(self._gather, (pairs[n] for n in numbers)), strict=True)
            )

        clusters, found = [pair.member.application.cluster for pair in pairs], gather(own)
        outward = {
            clusters[n]
            for n, g in found.items()
            if isinstance(g, Gathered) and _looks_outward(g.upgrade)
        }
        found |= gather([n for n in range(len(pairs)) if n not in found and clusters[n] in outward])
        upgrades = {n: g.upgrade for n, g in sorted(found.items()) if isinstance(g, Gathered)}
        together = grouped(upgrades, clusters.__getitem__)
        return [
            entry
            for n in own
            for entry in self._entry(
                pairs[n], found[n], [upgrades[m] for m in together.get(clusters[n], ()) if m != n]
            )
        ]

    def _unused(self, entries: list[Entry]) -> Iterator[str]:
        found = [
            (f.rule, f.resource) for entry in entries if entry.plan for f in entry.plan.findings
        ]
        for entry in self._settings.new_acceptances:
            if not any(entry.covers(*key) for key in found):
                yield (
                    f"{UNUSED_ACCEPTANCE} {code(entry.rule)} on {code(entry.resource)}, "
                    "which matches no finding here."
                )

    def _fleet(self, index: int) -> Fleet:
        side = (self._branch.base, self._branch.head)[index]
        clusters = self._settings.clusters[index]
        return Finder(
            side,
            clusters,
            partial(self._documents, side),
        ).find()

    def _setting(self, application: Application, side: Repositories) -> Setting:
        urls = " ".join(str(source.get("repoURL")) for source in application.sources)
        return replace(self._common, repositories=side, application=application, urls=urls)

    def _documents(self, side: Repositories, application: Application) -> list[Document]:
        return documents_of(application, self._setting(application, side))

    def _gather(self, pair: Pair) -> Gathered | PlannerError:
        sides = (self._branch.base, self._branch.head)
        before, after = (
            self._setting((m or pair.member).application, side)
            for m, side in zip(pair, sides, strict=True)
        )
        try:
            old, new = (
                render.locate_all(m.application, side) if m else []
                for m, side in zip(pair, sides, strict=True)
            )
            old_parts, new_parts, again = render_sides(old, new, before, after)
            unrendered = [n for p in (*old_parts, *new_parts) if p.form == "files" for n in p.notes]
            if unrendered and any(name.endswith("sonnet") for name in self._branch.changed):
                return PlannerError(unrendered[0])
            labels = _labels(old, new)
            return assemble(
                Side(labels[0], old_parts), Side(labels[1], new_parts), again, after, before
            )
        except PlannerError as error:
            return PlannerError(f"at the base: {error}") if self._head_is_fine(pair) else error

    def _head_is_fine(self, pair: Pair) -> bool:
        return bool(pair.old) and (
            not pair.new or isinstance(self._gather(Pair(None, pair.new)), Gathered)
        )

    def _entry(
        self, pair: Pair, gathered: Gathered | PlannerError, beside: list[Upgrade]
    ) -> list[Entry]:
        old, new = (member.application if member else None for member in pair)
        entry = Entry(pair.member.application.name, pair.member.home, pair.status)
        if isinstance(gathered, PlannerError):
            return [replace(entry, error=self._public(str(gathered)))]
        upgrade = _among(replace(gathered.upgrade, departure=pair.departure), beside)
        policy, notes = upgrade.policy, gathered.notes
        if old:
            own = policy_of(old.body, policy.argocd)
            policy = replace(
                policy,
                options=own.options,
                ignores=own.ignores,
                prune=own.prune,
                automated=own.automated,
            )
        if old and new and old.cluster != new.cluster:
            moved = f"{code(old.cluster)} to {code(new.cluster)}"
            notes += (f"The destination changes from {moved}; both were taken for one cluster.",)
        bumped = _bumped(old, new)
        route = Route(replace(gathered, upgrade=upgrade, notes=notes), self._subject(new, bumped))
        running = old or pair.member.application
        find_owners = partial(owners_of, running, self._running, gathered.setting)
        try:
            plan = make_plan(route, self._apply_command(pair, bumped), find_owners, policy).plan
        except PlannerError as error:
            return [replace(entry, error=self._public(str(error)))]
        if pair.status == "changed" and _only_applications(plan):
            return []
        plan = replace(
            plan,
            not_checked=tuple(n for n in plan.not_checked if not n.startswith(UNUSED_ACCEPTANCE)),
        )
        earlier = [
            e for e in self._settings.options.accept if e not in self._settings.new_acceptances
        ]
        fresh = (
            f
            for f in plan.findings
            if f.accepted and not any(e.covers(f.rule, f.resource) for e in earlier)
        )
        return [replace(entry, plan=plan, newly_accepted=tuple(fresh))]

    def _public(self, message: str) -> str:
        """Without the scratch folders, which differ from run to run."""
        for side in (self._branch.base, self._branch.head):
            message = message.replace(f"{root_of(side)}/", "")
        return message

    def _subject(
        self, new: Application | None, bumped: tuple[str, str, str] | None
    ) -> Subject | None:
        if not new or not bumped or not all(map(versions.is_exact, bumped[1:])):
            return None
        options = replace(self._settings.options, chart=bumped[0], from_=bumped[1], to=bumped[2])
        return Subject(options, self._branch.head, new)

    def _apply_command(self, pair: Pair, bumped: tuple[str, str, str] | None) -> str | None:
        """As run from the root of the repository."""
        if not pair.new or not pair.new.in_file:
            return None
        app, sources = (
            pair.new.application,
            [s for s in pair.new.application.sources if render.renders(s)],
        )
        if not sources:
            return None
        source = next((s for s in sources if bumped and s.get("chart") == bumped[0]), sources[0])
        several = len(sources) > 1
        options = replace(
            self._given,
            base=self._branch.base_name,
            to=as_text(source.get("targetRevision")) or "HEAD",
            application=pair.new.home,
            app=app.name,
            chart=source.get("chart") if several else None,
            path=source.get("path") if several else None,
        )
        return options.as_command("apply")


def _labels(old: list[Located], new: list[Located]) -> tuple[str | None, str]:
    """The versions that differ, of a source or of a chart inside one; else the first source's."""

    def named(located: list[Located]) -> list[str]:
        inner = [
            as_text(chart.get("version"))
            for at in located
            if not at.source.get("chart")
            for chart in pinnable_charts(at).values()
        ]
        return [*(at.revision for at in located), *inner]

    was, now = named(old), named(new)
    differing = [two for two in zip(was, now, strict=False) if two[0] != two[1]]
    return differing[0] if differing else (was[0] if was else None, now[0] if now else "removed")


def _bumped(old: Application | None, new: Application | None) -> tuple[str, str, str] | None:
    """The chart whose `targetRevision` changes, if any, with its two versions."""
    for was, now in zip(old.sources, new.sources, strict=False) if old and new else ():
        revisions = (as_text(was.get("targetRevision")), as_text(now.get("targetRevision")))
        if render.renders(now) and revisions[0] != revisions[1]:
            return as_text(now.get("chart")), revisions[0] or "HEAD", revisions[1] or "HEAD"
    return None


def _among(upgrade: Upgrade, beside: list[Upgrade]) -> Upgrade:
    """An object that comes over from another Application is in the cluster already."""
    if not _looks_outward(upgrade):
        return upgrade
    fresh = [resource.id for resource in upgrade.new if resource.id not in upgrade.old]
    arriving = [other.old[key] for other in beside for key in fresh if key in other.old]
    neighbours = tuple(Neighbour(other.name, other.old, other.desired) for other in beside)
    return replace(upgrade, live=Inventory([*arriving, *upgrade.live]), neighbours=neighbours)


def _looks_outward(upgrade: Upgrade) -> bool:
    """Whether it gives an object up, or asks for something that it did not ask for before."""
    old, new = upgrade.old, upgrade.desired
    fresh = any(r.id not in old or old[r.id].version != r.version for r in new)
    return fresh or bool(upgrade.removed) or not new.holders.keys() <= old.holders.keys()


def _only_applications(plan: Plan) -> bool:
    """An app of apps whose children have their own entries, and say all that there is to say."""
    kinds = {ResourceId.parse(change.resource).kind for change in plan.changes}
    return bool(kinds) and kinds <= {"Application", "ApplicationSet"} and not plan.findings
