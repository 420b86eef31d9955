"""The rule on what the authors of a chart or of a program announce."""

import re
from collections.abc import Hashable, Iterator
from itertools import islice

from planner.analysis.analysis import Analysis
from planner.analysis.programs.announcements import Setup, concerns, is_breaking, required_step
from planner.analysis.programs.options import fields_of, keys_of, options_of
from planner.analysis.programs.updates import ProgramUpdate
from planner.common.groups import grouped
from planner.common.sentences import first_sentences, is_sentence, without_commit_type
from planner.common.text import code, count, listing, verbatim
from planner.kube import kinds, pods
from planner.kube.images import Image
from planner.kube.resource import ResourceId
from planner.model import findings
from planner.model.findings import Hazard
from planner.model.programs import Announced, Origin, Passage
from planner.model.steps import before
from planner.model.values import UpstreamNote, key_name
from planner.rules.registry import rule
from planner.yamlio.fields import FieldPath, within

_LONGEST_QUOTE, _MOST_WARNINGS, _MOST_LISTED = 300, 8, 5
_APPLIED = {"CRD": kinds.CRD, "RBAC": (kinds.RBAC, "ClusterRole")}
_PORT = re.compile(r"(?i)\bport\b[^.0-9]{0,40}([0-9]{2,5})\b")
_UPDATES = re.compile("(?i)updat|upgrad|appl")


@rule("upstream-note", rank=225, quotes_upstream=True)
def upstream_note(analysis: Analysis) -> Iterator[Hazard]:
    """The authors of the chart or of the program warn of a version that the upgrade crosses.

    It reads what the chart and its subcharts in use ship: the upgrade sections of the README,
    upgrade and change logs, `artifacthub.io/changes` and `deprecated`. A section on a major
    version, an entry marked as breaking, a manual step, or the removal of a key that you set is a
    warning, with a quotation and its place. The rest is one note.

    With look-ups, it also reads what the program's repository added between the two versions:
    upgrade guides, change logs, commits marked as breaking, and releases. A breaking passage that
    names a flag, variable, config key or field of your render is a warning, and so is a step that
    everyone must take. The rest is one note, except for a patch release.

    Fix: do as the quoted sentence says, if it applies to you.
    """
    yield from _of_charts(analysis)
    announced = analysis.upgrade.looked_up.announced
    known = (update for update in analysis.program_updates if (update.old, update.new) in announced)
    for alike in grouped(known, lambda update: announced[update.old, update.new][:2]).values():
        yield from _of_program(announced[alike[0].old, alike[0].new], alike, analysis)


def _program_name(image: Image, repository: str) -> str:
    """An image may be named after what its program manages, as `rook/ceph` is."""
    project = repository.rstrip("/").rpartition("/")[2]
    return project if f"/{image.repository}".endswith(f"/{project}/{image.name}") else image.name


def _of_program(
    news: Announced, alike: list[ProgramUpdate], analysis: Analysis
) -> Iterator[Hazard]:
    """`alike` are built from one repository at the same two tags."""
    first = max(alike, key=lambda update: pods.keeps_running(update.resource))
    who = f"{code(_program_name(first.new, news.repository))} {code(news.tags[1])}"
    setup, told = _setup(alike, analysis), dict[str, tuple[str, Passage]]()
    for passage in news.passages:
        for name, sentence in concerns(passage, setup).items():
            told.setdefault(name, (sentence, passage))
    by_sentence = list(grouped(told, told.__getitem__).items())
    for (sentence, passage), names in by_sentence[:_MOST_WARNINGS]:
        place = analysis.upgrade.looked_up.place_of(names[0])
        yours = listing(map(verbatim, names)) + (f" ({verbatim(str(place))})" if place else "")
        yield Hazard(
            "warning",
            first.resource.id,
            "may break as the program's own notes say",
            f"{who}, on your {yours}: {_quoted(sentence, passage)}",
            f"Read that link, and change {yours} if it applies.",
            subjects=tuple(names),
            location=place,
            headline=f"{who} announces a change of your {listing(map(verbatim, names))}",
            origins=tuple(names),
        )
    said = ((required_step(passage), passage) for passage in news.passages)
    steps = [step for step in said if step[0] and not _is_done_by_the_sync(step[0], analysis)][:3]
    if steps:
        sentence = verbatim(first_sentences(steps[0][0], 0))
        yield Hazard(
            "warning",
            first.resource.id,
            "may need a step by hand",
            f"The notes of {who} say:",
            "Do that, if it applies to you.",
            (
                before(
                    f"If it applies, do as the notes of {who} say: {sentence}", first.resource.id
                ),
            ),
            headline=f"{who} needs a step by hand: {sentence}",
            quotes=tuple(_quoted(*step) for step in steps),
            subjects=(f"{first.new.name} {news.tags[1]}",),
        )
    if first.step != "patch":
        shown = (passage for _, passage in (*steps, *dict(by_sentence[:_MOST_WARNINGS])))
        yield from _the_rest(news, list(shown), first.resource.id, who)


def _is_done_by_the_sync(step: str, analysis: Analysis) -> bool:
    """Notes tell users of Helm, or of plain manifests, to update what a sync applies anyway."""
    named = (kind for word, kind in _APPLIED.items() if word in step)
    return bool(_UPDATES.search(step)) and any(map(analysis.desired.of_kind, named))


def _the_rest(news: Announced, shown: list[Passage], key: ResourceId, who: str) -> Iterator[Hazard]:
    """The breaking ones first. A commit counts once."""
    commits = {passage.link for passage in shown if passage.origin is Origin.COMMIT}
    rest = [
        alike[0]
        for link, alike in grouped(news.passages, _identity).items()
        if link not in commits and alike[0] not in shown
        if alike[0].origin is not Origin.HISTORY and not alike[0].text.endswith(":")
    ]
    if not rest:
        return
    rest.sort(key=lambda passage: not is_breaking(passage))
    breaking = sum(map(is_breaking, rest))
    told = (p for p in rest if is_sentence(p.text) and (is_breaking(p) or not breaking))
    quotes = tuple(_quoted(first_sentences(p.text, 160), p) for p in islice(told, _MOST_LISTED))
    counted = f"{count(len(rest), 'more note')}, {breaking or 'none'} of them breaking"
    yield Hazard(
        "note",
        key,
        "will get changes that name no setting of yours",
        f"{who} has {counted}.",
        f"Read the breaking ones, from {verbatim(rest[0].link)}." if breaking else "",
        headline=f"{who} has {counted}; none names a setting of yours",
        quotes=quotes,
    )


def _identity(passage: Passage) -> str:
    return passage.link if passage.origin is Origin.COMMIT else passage.text


def _setup(alike: list[ProgramUpdate], analysis: Analysis) -> Setup:
    """What one side alone has, the chart or the user has dealt with."""
    options, keys = set[str](), set(fields_of(analysis.desired))
    for update in (update for update in alike if update.containers):
        assert update.containers is not None
        old, new = update.containers
        was = analysis.old_object(update.resource.id) or update.resource
        given = (new, update.resource, analysis.desired), (old, was, analysis.old)
        options |= options_of(*given[0]) & options_of(*given[1])
        keys |= keys_of(*given[0]) & keys_of(*given[1])
    return Setup(frozenset(options), frozenset(keys))


def _quoted(sentence: str, passage: Passage) -> str:
    return f"{verbatim(sentence)} ({verbatim(passage.link)})"


def _of_charts(analysis: Analysis) -> Iterator[Hazard]:
    for chart in analysis.upgrade.charts:
        breaking = [note for note in chart.notes if note.is_breaking]
        for note in sorted(breaking, key=lambda note: not note.keys):
            yield _of_chart(note, [value.key for value in chart.broken], analysis.application)
        if rest := [note for note in chart.notes if not note.is_breaking]:
            quoted = (f"{_place(n)}: {verbatim(first_sentences(n.quotes[0], 100))}" for n in rest)
            yield Hazard(
                "note",
                analysis.application,
                "will get other changes, which the chart's notes list",
                f"That is in the notes of {count(len(rest), 'release')}.",
                "",
                quotes=tuple(islice(quoted, 3)),
            )


def _of_chart(note: UpstreamNote, broken: list[FieldPath], application: ResourceId) -> Hazard:
    keys = listing(verbatim(key_name(key)) for key in note.keys)
    release, first = code(f"{note.chart} {note.version}"), first_sentences(note.quotes[0], 0)
    return Hazard(
        "warning",
        application,
        "may break as the chart's own notes say",
        f"{_place(note)}{f', on your {keys}' if keys else ''}:",
        f"Change {keys} as that says." if keys else "If you use what that names, do as it says.",
        subjects=(f"{note.chart} {note.version}",),
        location=note.location,
        headline=f"{release} announces a change of your {keys}"
        if keys
        else f"{release} announces a breaking change: {verbatim(without_commit_type(first))}",
        quotes=tuple(verbatim(first_sentences(text, _LONGEST_QUOTE)) for text in note.quotes),
        origins=tuple(_origins(note, broken)),
    )


def _origins(note: UpstreamNote, broken: list[FieldPath]) -> Iterator[Hashable]:
    """What it announces may be found already: a broken value of the user's, or a moved port."""
    text = " ".join(note.quotes)
    is_named = any(within(a, b) or within(b, a) for a in note.keys for b in broken)
    if is_named or any(f"`{key[-1]}`" in text for key in broken):
        yield findings.Origin.VALUES
    yield from (findings.port_origin(number) for number in _PORT.findall(text))


def _place(note: UpstreamNote) -> str:
    return f"{code(f'{note.chart} {note.version}')} in {code(note.place)}"
