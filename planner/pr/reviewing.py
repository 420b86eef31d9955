"""Plans each affected Application, from the merge base to the head."""

from dataclasses import replace
from functools import partial

from planner.argocd.policy import policy_of
from planner.errors import PlannerError
from planner.kube.fields import strings
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.kube.yaml_reader import Document
from planner.model.plan import UNUSED_ACCEPTANCE, Plan
from planner.model.upgrade import Departure, Neighbour, Upgrade
from planner.planning.assembly import make_plan
from planner.planning.gathering import Gathered, Setting, Side, assemble, render_sides, setting_for
from planner.planning.options import Options
from planner.planning.route import Route
from planner.planning.subject import Subject, pinnable_charts
from planner.pr.affected import Pair, affected
from planner.pr.branch import Branch, root_of
from planner.pr.fleet import Finder, Fleet
from planner.pr.review import Entry, Review
from planner.pr.settings import Settings, read_settings
from planner.sources import render, versions
from planner.sources.application import Application
from planner.sources.application_set import FINALIZER
from planner.sources.helm import as_text
from planner.sources.render import Located
from planner.sources.repositories import Repositories
from planner.sources.workspace import side_by_side
from planner.text import code


def review(branch: Branch, given: Options, shard: tuple[int, int] | None) -> Review:
    return _Reviewer(branch, given, read_settings(branch, given)).run(shard)


class _Reviewer:
    def __init__(self, branch: Branch, given: Options, settings: Settings) -> None:
        self._branch, self._given, self._settings = branch, given, settings
        self._common = setting_for(settings.options, branch.head, None, "")

    def run(self, shard: tuple[int, int] | None) -> Review:
        branch, (number, total) = self._branch, shard or (1, 1)
        base, head = side_by_side(self._fleet, (0, 1))
        pairs = affected(base, head, branch)
        own = list(range(len(pairs)))[number - 1 :: total]
        gathered = dict(zip(own, side_by_side(self._gather, (pairs[n] for n in own)), strict=True))
        # Another shard's Applications are rendered too only where they could bear on these.
        clusters = {
            pairs[n].member.application.cluster
            for n, found in gathered.items()
            if isinstance(found, Gathered) and _looks_outward(found.upgrade)
        }
        others = [
            n
            for n, pair in enumerate(pairs)
            if n not in gathered and pair.member.application.cluster in clusters
        ]
        gathered |= dict(
            zip(others, side_by_side(self._gather, (pairs[n] for n in others)), strict=True)
        )
        entries = []
        for n in own:
            cluster = pairs[n].member.application.cluster
            beside = [
                g
                for m, g in sorted(gathered.items())
                if m != n and pairs[m].member.application.cluster == cluster
            ]
            entries += self._entry(
                pairs[n], gathered[n], [g.upgrade for g in beside if isinstance(g, Gathered)]
            )
        notes = list(self._settings.notes)
        for home, error in head.failures.items() if number == 1 else ():
            if home in branch.changed or home not in base.failures:
                entries.append(Entry(home, home, "changed", error=error))
            else:
                notes.append(f"Its Applications were not looked at: {code(error)}")
        if not branch.head.checkout or not (
            branch.head.checkout.remotes or branch.head.checkout.aliases
        ):
            notes.append(
                "This checkout has no remote, so no source was read from it; give `--repo-url`."
            )
        found = [
            (f.rule, f.resource) for entry in entries if entry.plan for f in entry.plan.findings
        ]
        for entry in self._settings.new_acceptances if not shard else ():
            if not any(entry.covers(*key) for key in found):
                notes.append(
                    f"{UNUSED_ACCEPTANCE} {code(entry.rule)} on {code(entry.resource)}, "
                    "which matches no finding here."
                )
        return Review(tuple(entries), tuple(notes), "{}/{}".format(*shard) if shard else None)

    def _fleet(self, index: int) -> Fleet:
        side = (self._branch.base, self._branch.head)[index]
        clusters = self._settings.clusters[index]
        return Finder(
            side,
            clusters,
            self._branch.changed if index else frozenset(),
            partial(self._documents, side),
        ).find()

    def _setting(self, application: Application, side: Repositories) -> Setting:
        urls = " ".join(str(source.get("repoURL")) for source in application.sources)
        return replace(self._common, repositories=side, application=application, urls=urls)

    def _documents(self, side: Repositories, application: Application) -> list[Document]:
        setting = self._setting(application, side)
        return render.documents(
            render_sides([], render.locate_all(application, side), setting, setting, twice=False)[1]
        )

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
            labels = _labels(old, new)
            return assemble(
                Side(labels[0], old_parts), Side(labels[1], new_parts), again, after, before
            )
        except PlannerError as error:
            return error

    def _entry(
        self, pair: Pair, gathered: Gathered | PlannerError, beside: list[Upgrade]
    ) -> list[Entry]:
        old, new = (member.application if member else None for member in pair)
        status = (
            "added"
            if not old
            else "removed"
            if not new
            else "renamed"
            if old.name != new.name
            else "changed"
        )
        entry = Entry(pair.member.application.name, pair.member.home, status)
        if isinstance(gathered, PlannerError):
            return [replace(entry, error=self._public(str(gathered)))]
        upgrade = gathered.upgrade
        # An object that comes over from another Application is in the cluster already.
        arriving = [
            r
            for other in beside
            for r in other.old
            if r.id in upgrade.new and r.id not in upgrade.old
        ]
        cascades = (
            any(name.startswith(FINALIZER) for name in strings(old.body, "metadata", "finalizers"))
            if old
            else False
        )
        upgrade = replace(
            upgrade,
            live=Inventory([*arriving, *upgrade.live]) if arriving else upgrade.live,
            neighbours=tuple(Neighbour(other.name, other.old, other.desired) for other in beside)
            if _looks_outward(upgrade)
            else (),
            departure=Departure(old.name, cascades, bool(new))
            if old and status in ("removed", "renamed")
            else None,
        )
        gathered = replace(gathered, upgrade=upgrade)
        policy = upgrade.policy
        if old:
            own = policy_of(old.body, policy.argocd)
            policy = replace(policy, options=own.options, ignores=own.ignores, prune=own.prune)
        bumped = _bumped(old, new)
        try:
            plan = make_plan(
                Route(gathered, self._subject(new, bumped)),
                self._apply_command(pair, bumped),
                policy,
            ).plan
        except PlannerError as error:
            return [replace(entry, error=self._public(str(error)))]
        if status == "changed" and _only_applications(plan):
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


def _looks_outward(upgrade: Upgrade) -> bool:
    """Whether it gives an object up, or asks for something that it did not ask for before."""
    old, new = upgrade.old, upgrade.desired
    fresh = any(r.id not in old or old[r.id].version != r.version for r in new)
    return fresh or bool(upgrade.removed) or not new.holders.keys() <= old.holders.keys()


def _only_applications(plan: Plan) -> bool:
    """An app of apps whose children have their own entries, and say all that there is to say."""
    kinds = {ResourceId.parse(change.resource).kind for change in plan.changes}
    return bool(kinds) and kinds <= {"Application", "ApplicationSet"} and not plan.findings
