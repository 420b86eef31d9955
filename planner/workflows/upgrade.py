"""`planner upgrade`: sets the version, moves the values, writes the patches, and plans again."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.edit.changeset import Changeset
from planner.edit.version_setter import VersionSetter
from planner.load.target import UpgradeTarget
from planner.load.versioned import versioned_in
from planner.model.review import Entry, Review
from planner.model.verdict import Gate
from planner.report.review.mended import commit_message
from planner.sources import commits, git
from planner.sources.draft import Draft
from planner.sources.repositories import Checkout, Repositories
from planner.system import signals
from planner.system.workspace import Workspace
from planner.workflows.bumps import Bump, bumps_for, in_step
from planner.workflows.mending import Mender, mending
from planner.workflows.options import Flags, options_for


class Wanted(NamedTuple):
    """Each field is the argument of that name."""

    names: Sequence[str]
    to: str
    chart: str | None
    base: str
    wrap: str | None
    commit: bool
    dry_run: bool


def upgrade(flags: Flags, wanted: Wanted) -> Review:
    options = options_for(flags, Gate.PULL_REQUEST)
    if (checkout := Checkout.around(Path.cwd())) is None:
        raise PlannerError("`planner upgrade` must be run in a Git checkout, with git on PATH")
    with Workspace() as workspace:
        draft = Draft.of_work_tree(checkout, wanted.commit, workspace)
        base = git.branch_points(checkout.root, wanted.base, "HEAD")[0]
        with mending(draft, options, Repositories(workspace), base) as mender:
            bumps = bumps_for(mender.tree, wanted.names, wanted.chart, wanted.to, options.policy)
            mender.notes += (bump.note for bump in bumps if bump.note)
            labels = list(dict.fromkeys(bump.label for bump in bumps))
            for bump in reversed(bumps):
                mender.targets[bump.label] = partial(_target, mender, bump)

            _set_versions(mender, bumps)
            labels = [label for label in labels if _has_changed(mender, label)]
            near = in_step([_first_stop(mender, bump) for bump in bumps if bump.label in labels])
            _set_versions(mender, near)
            mender.move_values(labels)
            _write_patches(mender, labels, wanted.wrap)

            entries = tuple(_entry(mender, label) for label in labels)
            mended = replace(mender.result(), then=_afterwards(near, bumps, wanted))
        return _kept(Review(entries, (), mended=mended), draft, wanted, workspace)


def _set_versions(mender: Mender, bumps: Sequence[Bump]) -> None:
    targets, setters = [], []
    for label in dict.fromkeys(bump.label for bump in bumps):
        target = mender.target(label)
        due = [
            (own, bump.version)
            for own in versioned_in(target.new.context)
            for bump in bumps
            if bump.label == label and bump.is_of(own) and bump.version != own.current
        ]
        targets.append(target)
        setters += [VersionSetter(target, due)] if due else []
    if setters:
        progress.say("Setting the version")
        mender.write(targets, setters)


def _target(mender: Mender, bump: Bump) -> UpgradeTarget:
    """With the versions of what is upgraded, so that the releases in between are known."""
    target = mender.target(bump.label, bump.entry)
    was, now = (
        next(filter(bump.is_of, versioned_in(side.context)), None) if side.sources else None
        for side in (target.old, target.new)
    )
    if now is None:
        return target
    old, new = target.old, target.new
    if not now.source.has_revisions:
        old, new = replace(old, version=was and was.current), replace(new, version=now.current)
    return replace(target, old=old, new=new, versioned=now.source)


def _has_changed(mender: Mender, label: str) -> bool:
    """One that stays at its version gets no plan, and no edit for what it has today."""
    target = mender.targets[label]()
    if not target.old.sources:
        return True
    old, new = ([own[:2] for own in versioned_in(s.context)] for s in (target.old, target.new))
    return old != new


def _first_stop(mender: Mender, bump: Bump) -> Bump:
    hops = mender.planned(bump.label).plan.hops
    return bump._replace(version=hops[0]) if hops and hops[-1] == bump.version else bump


def _write_patches(mender: Mender, labels: Sequence[str], wrap: str | None) -> None:
    """One that has no place stops the upgrade only if the sync would fail without it."""
    try:
        mender.write_patches(labels, wrap)
    except PlannerError as error:
        cured = [f for label in labels for f in mender.planned(label).plan.findings if f.patched]
        if blockers := sorted({f.rule for f in cured if f.severity == "blocker"}):
            raise PlannerError(
                f"{error}. The patches are for {listing(blockers)}. "
                "`planner migrate` writes the version and the values without them"
            ) from None
        cause = str(error).removeprefix("nothing was written").lstrip(",: ").removeprefix("since ")
        mender.notes.append(f"The patches below are left for you: {code(cause)}")


def _entry(mender: Mender, label: str) -> Entry:
    member, plan = mender.tree.names.find(label), mender.planned(label).plan
    environment = mender.tree.names.environment(member)
    return Entry(member.application.name, member.home, "changed", plan, environment=environment)


def _afterwards(near: Sequence[Bump], far: Sequence[Bump], wanted: Wanted) -> tuple[str, ...]:
    goals = {(bump.label, bump.name): bump.version for bump in far}
    found = []
    for bump in near:
        if (goal := goals[bump.label, bump.name]) != bump.version:
            chart = ["--chart", wanted.chart] if wanted.chart else []
            command = shlex.join(["planner", "upgrade", bump.label, *chart, "--to", goal])
            found.append(
                f"{code(bump.label)} cannot skip {code(bump.version)}. Merge this, wait until it "
                f"is healthy, and then run {code(command)}."
            )
    return tuple(found)


def _kept(review: Review, draft: Draft, wanted: Wanted, workspace: Workspace) -> Review:
    """Writes the draft's edits into the user's files, and commits them: all of that, or none."""
    assert review.mended is not None
    root, mended = draft.original.root, review.mended
    changes = Changeset([root], workspace)
    now = {name: changes.original(root / name) for name in draft.after}
    if other := [n for n, data in now.items() if data not in (draft.before[n], draft.after[n])]:
        cause = "has uncommitted edits. Commit them, or leave out --commit"
        raise PlannerError(
            f"nothing was written, since {listing(other)} {cause if wanted.commit else 'changed'}"
        )
    if wanted.dry_run:
        return replace(review, mended=replace(mended, withheld="this is a dry run"))
    for name, data in draft.after.items():
        changes.put(root / name, data)
    with signals.uninterrupted():
        changes.write()
        if not wanted.commit or not draft.after:
            return review
        try:
            commit = commits.commit_files(root, mended.files, commit_message(review))
        except PlannerError as error:
            undo = Changeset([root], workspace)
            for name, data in now.items():
                undo.put(root / name, data)
            undo.write()
            raise PlannerError(f"nothing was written, since {error}") from None
    return replace(review, mended=replace(mended, commit=commit))
