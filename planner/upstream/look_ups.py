"""Runs the look-ups of one plan side by side. Whatever fails becomes a note."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from planner.common import limits, progress
from planner.common.errors import PlannerError
from planner.kube.images import Image
from planner.model.programs import (
    Announced,
    Failure,
    FoundImage,
    LookedUp,
    Origin,
    Passage,
    Question,
)
from planner.sources.logins import login_for
from planner.sources.registries import Absent
from planner.system.workspace import Workspace
from planner.upstream import images, notes, options, releases, tags
from planner.upstream.asking import FOR_GOOD, Asking, CutShort
from planner.upstream.clone import Clone

T = TypeVar("T")
_THREADS, _MOST_IMAGES = 16, 100
#: Raise it when passages or options are picked otherwise, since they are cached for good.
_METHOD = "2"


def look_up(wanted: list[Image], questions: list[Question], workspace: Workspace) -> LookedUp:
    progress.say("Looking up images and release notes")
    run = _Run(Asking(workspace))
    valid = [image for image in wanted if image.is_valid and image != Image("auto", "", "")]
    run.failures += (
        Failure(i, "The image", f"there are more than {_MOST_IMAGES}") for i in valid[_MOST_IMAGES:]
    )
    with ThreadPoolExecutor(_THREADS) as pool:
        inspected = {image: pool.submit(run.image, image) for image in valid[:_MOST_IMAGES]}
        asked = {
            (q.old, q.new): pool.submit(run.announced, q) for q in questions if q.new in inspected
        }
    answers = {
        image: answer
        for image, future in inspected.items()
        if (answer := future.result()) is not None
    }
    seen = {image.address for image, answer in answers.items() if isinstance(answer, FoundImage)}
    found: dict[Image, FoundImage | None] = {}
    for image, answer in answers.items():
        if isinstance(answer, FoundImage):
            found[image] = answer
        elif answer.is_stated or image.address in seen:
            found[image] = None
        else:
            run.failures.append(Failure(image, "The image", "the server answered 404, and not why"))
    announced = {pair: news for pair, future in asked.items() if (news := future.result())}
    return LookedUp(True, found, announced, tuple(sorted(set(run.failures))))


def _rows(find: Callable[[], Iterable[Passage]]) -> tuple[list[object], str]:
    """The passages as the cache keeps them, and why they are not all."""
    found, cut = list[Passage](), ""
    try:
        for passage in find():
            if len(found) == limits.PASSAGES:
                raise CutShort(f"only {limits.PASSAGES} passages were read")
            found.append(passage)
    except CutShort as error:
        cut = str(error)
    return [(p.text, p.above, p.origin.value, p.link) for p in found], cut


class _Run:
    def __init__(self, asking: Asking) -> None:
        self._asking, self.failures = asking, list[Failure]()

    def _tried(self, image: Image, what: str, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except PlannerError as error:
            self.failures.append(Failure(image, what, str(error)))
        except (ValueError, RecursionError):
            self.failures.append(Failure(image, what, "what came back cannot be read"))
        return None

    def image(self, image: Image) -> FoundImage | Absent | None:
        return self._tried(image, "The image", partial(images.inspect, image, self._asking))

    def announced(self, question: Question) -> Announced | None:
        asking, tried = self._asking, partial(self._tried, question.new)
        if not (span := tried("The notes", partial(self._span, question))):
            return None

        def clone() -> Clone:
            return asking.workspace.once(("clone", *span[:3]), partial(Clone, *span[:3], asking))

        def passages(
            what: str, find: Callable[[], Iterable[Passage]], seconds: float = FOR_GOOD
        ) -> list[Passage]:
            key, collect = (_METHOD, what, *span), partial(_rows, find)
            rows, cut = tried(what, partial(asking.remembered, key, seconds, collect)) or ([], "")
            if cut:
                self.failures.append(Failure(question.new, what, cut))
            return [Passage(t, tuple(above), Origin(o), link) for t, above, o, link in rows]

        def removed() -> dict[str, str]:
            key = (_METHOD, "removed", *span, *sorted(question.options))
            names = question.options
            return dict(
                asking.remembered(key, FOR_GOOD, lambda: options.removed(names, clone(), asking))
            )

        with ThreadPoolExecutor(1) as beside:
            released = beside.submit(
                passages,
                "The releases",
                partial(releases.between, span, asking),
                limits.FRESH_SECONDS,
            )
            found = passages(
                "The notes", lambda: notes.added(clone(), span, question.was, question.now, asking)
            )
            gone = (tried("The source", removed) if question.options else None) or {}
            found += passages("The commits", lambda: notes.of_commits(clone(), span, asking))
        found = notes.distinct([*found, *released.result()])
        return Announced(span.url, (span.old, span.new), tuple(found), gone)

    def _span(self, question: Question) -> tags.Span:
        """The table knows best. Otherwise the image's labels are waited for."""
        image = None if question.listed_url else self.image(question.new)
        labelled = image.config.source if isinstance(image, FoundImage) else ""
        host = question.new.address.partition("/")[0]
        is_public = isinstance(image, FoundImage) and not any(
            login_for(host, self._asking.workspace)
        )
        key = ("span", question.new.address, repr(question[2:6]), labelled)
        find = partial(tags.find, question, labelled, is_public, self._asking)
        seconds = FOR_GOOD if len(question.now) > 2 else limits.FRESH_SECONDS
        return tags.Span(*self._asking.remembered(key, seconds, find))
