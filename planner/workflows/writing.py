"""The one way to write: lay the edits over the repository, and see what every Application renders.

The chosen Applications must render as intended, and all others as before. A file whose edit changes
another Application is left alone, and the edits are worked out again without it.
"""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import code, listing, shorten
from planner.discovery.other_applications import Chosen, Harm, OtherApplications
from planner.edit.changeset import Changeset
from planner.load.context import RenderContext
from planner.load.overlay import Overlay
from planner.load.target import UpgradeTarget
from planner.model.plan import Plan
from planner.sources.repositories import Checkout
from planner.system import files


class Editor(Protocol):
    """Works out the edits of one chosen Application."""

    def edit(self, changes: Changeset) -> None:
        """It may be called again, with more files among `changes.shared`."""

    def verify(self, overlay: Overlay) -> None:
        """Raises unless its Application renders as intended."""


class Edits(NamedTuple):
    """Checked, and not yet written."""

    changes: Changeset
    diff: str
    #: That of the named Application, and then those of `--also`.
    plans: list[Plan]
    #: What was done and what is left, for a terminal.
    text: str
    #: For `--to -`, the patched stream.
    stream: bytes | None = None


def others_of(checkout: Checkout, context: RenderContext) -> OtherApplications:
    own = context.repositories.checkout
    checkout = own if own and own.root == checkout.root else checkout
    key, environment = ("other Applications", checkout.root), context.environment
    context = replace(context, environment=replace(environment, namespace=None), application=None)
    return context.workspace.once(key, lambda: OtherApplications(checkout, context))


def chosen_of(target: UpgradeTarget) -> Chosen:
    application, file = target.new.context.application, target.request.application
    assert application is not None
    return Chosen(
        application, Path(file) if file else None, target.named.home if target.named else ""
    )


def checked(
    targets: Sequence[UpgradeTarget],
    editors: Sequence[Editor],
    blank: Callable[[], Changeset],
    unchecked: Collection[str] = (),
    option: str = "--also",
) -> tuple[Changeset, list[str]]:
    """With notes on the other Applications. `unchecked` are the names of those that may change.

    `option` is what the command takes before the name of a further Application.
    """
    context, shared = targets[0].new.context, dict[Path, list[str]]()
    chosen = [chosen_of(target) for target in targets if target.new.context.application]
    while True:
        changes = blank()
        changes.shared = dict(shared)
        for editor in editors:
            editor.edit(changes)
        overlay = Overlay(changes.after, context.workspace)
        found = [
            h for others in _around(overlay, context) for h in others.harmed_by(overlay, chosen)
        ]
        harms = [harm for harm in found if _counts(harm, unchecked)]
        # With no Application named, the only one that reads the files is the one that is meant.
        is_meant = not chosen and len(harms) == 1 and not shared
        fresh = {} if is_meant else _newly_shared(harms, shared)
        # What reaches another branch does so in a pull request of its own.
        if not (is_meant or fresh) and (at_once := [harm for harm in harms if not harm.branch]):
            raise PlannerError(_refusal(at_once, bool(chosen), option))
        if not fresh:
            break
        shared |= fresh
    progress.say("Checking the result")
    for editor in editors:
        editor.verify(overlay)
    return changes, [_note(harm) for harm in found]


def _counts(harm: Harm, unchecked: Collection[str]) -> bool:
    """On another branch, one that gets the version with the edit must get the values too."""
    return {harm.name, harm.label}.isdisjoint(unchecked) and not (harm.branch and harm.is_upgraded)


def _newly_shared(harms: list[Harm], shared: Collection[Path]) -> dict[Path, list[str]]:
    """The files to leave alone next, with their readers."""
    fresh = {file for harm in harms for file in harm.files if file not in shared}
    return {file: [harm.label for harm in harms if file in harm.files] for file in fresh}


def _around(overlay: Overlay, context: RenderContext) -> list[OtherApplications]:
    """Of each checkout that has an edited file."""
    checkouts = (Checkout.around(path.parent) for path in sorted(overlay.edits))
    return [others_of(checkout, context) for checkout in dict.fromkeys(filter(None, checkouts))]


def _files(harm: Harm) -> str:
    return listing(code(files.shown(file)) for file in sorted(harm.files))


def _note(harm: Harm) -> str:
    if harm.branch:
        return (
            f"{code(harm.label)} changes too once {_files(harm)} reaches the branch "
            f"{code(harm.branch)}. Plan it before that."
        )
    if harm.doubt:
        return f"{code(harm.label)} may read {_files(harm)}, and was not checked."
    return (
        f"{code(harm.label)} reads {_files(harm)}, so it changes with that. What it sets "
        "elsewhere, as in an overlay, was neither checked nor moved."
    )


def _refusal(harms: list[Harm], has_chosen: bool, option: str) -> str:
    names = listing(files.shown(file) for file in sorted({f for h in harms for f in h.files}))
    verb = "might" if all(harm.doubt for harm in harms) else "would"
    message = f"nothing was written, since the edit of {names} {verb} also change "
    message += f"{listing((harm.label for harm in harms), 20)}. "
    if doubted := next((harm for harm in harms if harm.doubt), None):
        message += f"For {doubted.label} that is not certain, as {shorten(doubted.doubt, 300)}. "
    if not has_chosen:
        return f"{message}Name the Application with --app"
    more = shlex.join(
        word
        for name in dict.fromkeys(h.label if "@" in h.label else h.name for h in harms)
        for word in (*option.split(), name)
    )
    return f"{message}If that is meant, add {more}. If not, give each a file of its own"
