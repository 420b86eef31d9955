"""The old and the new version, rendered side by side."""

from dataclasses import dataclass
from functools import partial
from operator import call

from planner.kube.yaml_reader import Document
from planner.planning.setting import Setting
from planner.sources import render
from planner.sources.application import Application
from planner.sources.render import Located, Part
from planner.sources.workspace import side_by_side


@dataclass(frozen=True)
class Side:
    """One version, rendered."""

    #: None for the empty side of a first install.
    label: str | None
    parts: list[Part]

    @property
    def documents(self) -> list[Document]:
        return render.documents(self.parts)

    def in_order(self, application: Application | None) -> list[Document]:
        """In the Application's order of sources, since the later of two copies wins."""
        keys = ("repoURL", "chart", "path")
        listed = [[s.get(key) for key in keys] for s in application.sources] if application else []

        def place(part: Part) -> int:
            own = [part.located.source.get(key) for key in keys] if part.located else []
            return listed.index(own) if own in listed else 0

        return render.documents(sorted(self.parts, key=place))


def render_sides(
    old: list[Located], new: list[Located], before: Setting, after: Setting, twice: bool = True
) -> tuple[list[Part], list[Part], list[Document] | None]:
    """Both versions, and the documents of a second render of the new one."""
    repeated = [at for at in new if twice and render.may_vary(at)]
    jobs = [
        partial(render.render, at, setting.destination(new or old), setting.repositories, attempt)
        for side, setting, attempt in ((old, before, 0), (new, after, 0), (repeated, after, 1))
        for at in side
    ]
    plain = all(at.path.is_file() for at in (*old, *new))
    parts = list(map(call, jobs)) if plain else side_by_side(call, jobs)
    old_parts, new_parts, rest = (
        parts[: len(old)],
        parts[len(old) : len(old) + len(new)],
        iter(parts[len(old) + len(new) :]),
    )
    again = [
        next(rest) if at in repeated else part for at, part in zip(new, new_parts, strict=True)
    ]
    return old_parts, new_parts, Side(None, again).in_order(after.application) if repeated else None
