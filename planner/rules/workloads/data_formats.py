"""The rule on programs that meet the data of another major version."""

import re
from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.programs.table import (
    OldFiles,
    Program,
    program_in,
    version_fields,
    written,
)
from planner.analysis.workloads.data_versions import ImageChange, over_data
from planner.analysis.workloads.migrations import names_database
from planner.common.groups import grouped
from planner.common.text import code, listing, verbatim
from planner.kube import kinds, pods, volumes
from planner.kube.containers import containers_of
from planner.kube.images import Image
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.model.programs import Version
from planner.model.steps import Step, before
from planner.model.values import key_name
from planner.rules.registry import rule
from planner.rules.remedies.backups import back_up, back_up_volumes
from planner.yamlio.fields import Json, dotted, get, select
from planner.yamlio.writer import as_text

_CONVERTS = re.compile(r"(?i)upgrade|migrat|spilo")
_OLD_FILES = {
    OldFiles.REFUSED: "It does not open the files of another major version.",
    OldFiles.DOUBTFUL: "It may not start on the old files.",
    OldFiles.MIGRATED: "It converts the files, and the old version cannot read them again.",
    OldFiles.UNKNOWN: "A new major version may refuse the files, or convert them for good.",
}
_GO_BACK = "Restore a backup that the older version made, or dump the data and load it there."
_READ_NOTES = "Read the program's upgrade notes, which say what it does with old data."


def _on_revert(_: Analysis, found: list[Hazard]) -> Iterator[Hazard]:
    for hazard in (hazard for hazard in found if hazard.severity != "note"):
        evidence = "What a new major version writes cannot go back."
        fix = "Back the data up before the upgrade. To go back, revert, and then restore that."
        yield Hazard(
            "warning", hazard.resource, "may not start on the converted data", evidence, fix
        )


@rule("data-format-upgrade", rank=45, on_revert=_on_revert)
def data_format_upgrade(analysis: Analysis) -> Iterator[Hazard]:
    """A program that keeps data goes to another major version.

    The data is on a volume that outlasts the pods, in a database that a Job or an init container
    migrates, or behind an operator's custom resource. For the common databases and queues,
    `upgrades/tables/programs.yaml` says what counts as a major, what it does with old files,
    and whether one may be skipped. For any other program it is the first number of the tag. It is a
    blocker if the program refuses old files or a major is skipped that may not be, and nothing in
    the pod speaks of converting them. One database that gets the files of another is a warning.

    Fix: back up, and upgrade the data as the program's manual says. To take the chart first, keep
    the old image; the plan names the Helm value that does.
    """
    changes = (change for change in over_data(analysis) if change.endangers_data)
    for alike in grouped(changes, lambda change: (change.pair, change.new.image)).values():
        yield _of_workload(alike[-1], analysis)
    for new in analysis.desired:
        old = None if new.id.group in kinds.BUILTIN_GROUPS else analysis.old_object(new.id)
        if old and old.spec != new.spec:
            yield from _of_custom_resource(old, new)


def _of_workload(change: ImageChange, analysis: Analysis) -> Hazard:
    program, old, new, key = change.program, change.old.image, change.new.image, change.pair.new.id
    name = program.name or code(new.name)
    evidence = [f"{code(old.shown(short=True))} → {code(new.shown(short=True))}"]
    if change.stores:
        evidence[0] += f", on {listing(store.shown for store in change.stores)}."
    elif change.migrator:
        who = "it" if change.migrator.id == key else change.migrator.id.shown
        risk = "The old version may not run on the result."
        evidence[0] += f", and {who} migrates the database. {risk}"
    is_refused = program.old_files is OldFiles.REFUSED or program.stops(change.was, change.now)
    refused = bool(change.is_major and change.stores and is_refused)
    refused = refused and not _may_convert(change, analysis)
    advice, headline = _advice(program.advice, program.source), ""
    if change.is_swap:
        consequence = f"may not start: {name} will get the files of {program_in(old.name).name}"
        advice = f"See whether {name} reads the files of that version. If not, dump and restore."
    elif change.is_unpinned:
        consequence = f"may take {name} to another major version"
        evidence.append("The new tag does not say which version it is.")
    else:
        consequence = f"will take {name} {_span(program, change.was, change.now)}"
        consequence += ", and not start on the old data" if refused else ""
        fate = "will not start on its old data" if refused else "may convert its data for good"
        headline = f"{name} goes {_span(program, change.was, change.now)}, and {fate}"
        evidence += _facts(program, change.was, change.now) if change.stores else []
        advice = _GO_BACK if change.now < change.was else advice
    return Hazard(
        "blocker" if refused else "warning",
        key,
        consequence,
        " ".join(evidence),
        f"{advice} Or keep the old image for now.",
        (*_backups(change, analysis), _pin(change, name, analysis)),
        subjects=(change.new.name,),
        headline=headline,
        origins=(new.repository,),
    )


def _span(program: Program, was: Version, now: Version) -> str:
    back = "back " if now < was else ""
    return f"{back}from {written(program.major(was))} to {written(program.major(now))}"


def _facts(program: Program, was: Version, now: Version) -> Iterator[str]:
    if now < was and program.old_files is not OldFiles.REFUSED:
        yield "An older version may not read what a newer one wrote."
    elif stops := program.stops(was, now):
        names = listing((f"{written(stop)}.x" for stop in stops), 9)
        yield f"It cannot skip a major version: upgrade to {names} first, one at a time."
    else:
        yield _OLD_FILES[program.old_files]


def _advice(advice: str, source: str) -> str:
    return f"{advice} Source: {verbatim(source)}." if advice else _READ_NOTES


def _may_convert(change: ImageChange, analysis: Analysis) -> bool:
    """Or whether there may be no data yet, or another workload may have converted it by then."""
    workload = change.pair.new
    sharing = [
        user
        for store in volumes.stores(workload).values()
        for user, _ in analysis.desired.referrers.get(store.claim(workload), ())
        if pods.runs_once(user)
    ]
    said = [
        word
        for one in (workload, *sharing)
        for container in containers_of(one)
        for word in (container.name, container.image.name, *container.words, *container.variables)
    ]
    is_idle = not pods.starts_pods(change.pair.old) or not pods.starts_pods(workload)
    return is_idle or change.pair.old.id != workload.id or any(map(_CONVERTS.search, said))


def _backups(change: ImageChange, analysis: Analysis) -> Iterator[Step]:
    old = change.pair.old
    if change.stores:
        yield back_up_volumes(old, change.stores)
    if change.migrator:
        yield back_up(f"the database that {change.migrator.id.shown} migrates", old.id)
    elif not change.program.name and names_database(old, analysis.before):
        yield back_up(f"the database that {old.id.shown} uses", old.id)


def _pin(change: ImageChange, name: str, analysis: Analysis) -> Step:
    how = f"the image to {code(change.old.image.shown())}"
    if settings := analysis.upgrade.image_pins.get(change.new.image):
        values = (code(f'{key_name(key)}: "{value}"') for key, value in settings)
        how = f"{listing(values)} in your Helm values"
    return before(f"Optional: to leave {name} as it is for now, set {how}", change.pair.new.id)


def _of_custom_resource(old: Resource, new: Resource) -> Iterator[Hazard]:
    """A resource may name the version in several fields. The first that changes speaks for all."""
    for at, program, advice, source in version_fields(new.type):
        for path, value in select(new.body, at):
            earlier = get(old.body, *path)
            was, now = _version_in(earlier, program), _version_in(value, program)
            if not program.differ(was, now):
                continue
            field = verbatim(dotted(path, new.body))
            facts = " ".join(_facts(program, was, now))
            keep = f"Optional: to leave {program.name} as it is, keep {field} at {code(earlier)}"
            yield Hazard(
                "warning",
                new.id,
                f"will take {program.name} {_span(program, was, now)}",
                f"{field} goes from {code(earlier)} to {code(value)}. {facts}",
                _advice(advice, source),
                (back_up(f"the data of {old.id.shown}", old.id), before(keep, new.id)),
                subjects=(dotted(path, new.body),),
            )
            return


def _version_in(value: Json, program: Program) -> Version:
    text = as_text(value) if isinstance(value, str | int | float) else ""
    return program.version(Image.parse(text) if ":" in text else Image("", text, ""))
