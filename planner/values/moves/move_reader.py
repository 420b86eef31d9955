"""Reads moves from two maps: a new key takes a value if its mark lands where that value did."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from planner.common.groups import grouped
from planner.kube.images import Image
from planner.model.values import Edit, Move, Setting, Shape
from planner.render.helm.values import prefixes
from planner.values import shapes
from planner.values.map import config_files
from planner.values.map.mapping import Release
from planner.values.map.marks import ENTRY, STAND_IN, Mark, Marked, Pattern
from planner.values.map.places import Landing, Path, has_text, is_image
from planner.values.map.rendered_fields import IN_TEXT, Field, Owner, own_steps
from planner.values.map.values_map import ValuesMap
from planner.values.moves.candidates import moves_to
from planner.values.moves.losses import Loss
from planner.values.texts import holds, scalar
from planner.yamlio.fields import FieldPath, within
from planner.yamlio.writer import as_text

#: Characters around the values in a joined text, as for a scheme and a port.
_MOST_ADDED = 16
_IMAGE_PARTS = (
    Shape.REGISTRY,
    Shape.WITHOUT_REGISTRY,
    Shape.REPOSITORY,
    Shape.WITHOUT_TAG,
    Shape.TAG,
)


class Option(NamedTuple):
    """An edit for one value, and the value's fields that it would set."""

    edit: Edit
    fields: set[Field]
    #: The map or list in which it sets a key that the chart only passes on.
    through: FieldPath = ()
    #: No other text is in the value's place.
    is_alone: bool = True


class MoveReader:
    def __init__(
        self,
        old: ValuesMap,
        marked: Marked,
        losses: Mapping[FieldPath, Loss],
        new: Release,
        tried: Iterable[Move],
    ) -> None:
        """`tried` are the moves that were made for the render."""
        self._unmarked = grouped((m for m in tried if m not in marked.moves), lambda m: m.old)
        self._old, self._marked, self._losses, self._new = old, marked, losses, new
        self._places = old.places_in(marked.render, new.render)

    def options(self, loss: Loss) -> list[Option]:
        found: dict[str, Option] = {}
        for landing in loss.landings:
            direct = ((edit, ()) for edit in self._in_its_field(loss, landing))
            for edit, through in (*direct, *self._from_above(loss, landing)):
                if any(within(loss.key, m.old) for m in edit.moves) and not any(
                    0 in k for k in edit.targets
                ):
                    option = found.setdefault(
                        repr(edit), Option(edit, set(), through, is_alone=False)
                    )
                    option.fields.add(landing.field)
                    if not _is_plain(loss) or len(self._places.at(landing.field)) <= 1:
                        found[repr(edit)] = option._replace(is_alone=True)
        return list(found.values()) or ([] if loss.reach.landings else self.unmarked(loss))

    def unmarked(self, loss: Loss) -> list[Option]:
        """The moves of a value that takes no mark, if any of them has brought it back."""
        held = {at.field for at in loss.reach.landings if self._places.holds(at)}
        if not loss.reach.landings and loss.reach.is_kept(self._places):
            held = {*loss.reach.effect.added, *loss.reach.effect.removed}
        moves = (move for key in prefixes(loss.key) for move in self._unmarked.get(key, ()))
        return [Option(Edit((move,)), held) for move in moves if held]

    def _in_its_field(self, loss: Loss, landing: Landing) -> Iterator[Edit]:
        for field in self._places.at(landing.field):
            for mark in self._marked.hits.get(field, ()):
                if mark.move and within(loss.key, mark.move.old) and has_text(landing, field.text):
                    yield Edit((mark.move,))
                elif not mark.is_whole or not _is_plain(loss):
                    yield from self._whole(loss, mark)
            for pattern in self._marked.patterns.get(field, ()) if _is_plain(loss) else ():
                yield from self._solved(loss, landing, pattern)

    def _whole(self, loss: Loss, mark: Mark) -> Iterator[Edit]:
        """The mark's key takes the value as it is, or in the shape that its type asks for."""
        if (not mark.move or not within(loss.key, mark.move.old)) and 0 not in mark.key:
            moves = moves_to(loss.key, loss.value, mark.key, self._new.keys.type_of(mark.key))
            yield from (Edit((move,)) for move in moves)

    @cached_property
    def _marks_by_place(self) -> dict[tuple[Owner, Path, str], list[Mark]]:
        """An entry's mark stands at the map that it is in."""
        found: dict[tuple[Owner, Path, str], list[Mark]] = {}
        for field, marks in self._marked.hits.items():
            is_entry = config_files.key_of(field.path[-1]) == ENTRY
            place = (field.owner, field.path[:-1] if is_entry else field.path, field.item)
            found.setdefault(place, []).extend(mark for mark in marks if mark.is_entry == is_entry)
        return found

    def _from_above(self, loss: Loss, landing: Landing) -> Iterator[tuple[Edit, FieldPath]]:
        """A key decides the whole map, list or file that the field is in."""
        own = own_steps(loss.value, landing.field)
        for owner, path in self._places.places(landing.field):
            for size in range(len(path) - own, 0, -1):
                rest = tuple(map(config_files.key_of, path[size : len(path) - own]))
                items = dict.fromkeys([landing.field.item, *([""] if not _is_plain(loss) else [])])
                for mark in (
                    m
                    for item in items
                    for m in self._marks_by_place.get((owner, path[:size], item), ())
                ):
                    if mark.is_entry and rest and IN_TEXT not in rest:
                        for edit in self._inside(loss, landing, mark.key, rest):
                            yield edit, mark.key
                    elif size < len(path) or mark.is_entry:
                        whole = (
                            self._whole(loss, mark) if not rest else self._as_text(loss, mark, rest)
                        )
                        yield from ((edit, ()) for edit in whole)

    def _as_text(self, loss: Loss, mark: Mark, rest: Path) -> Iterator[Edit]:
        """The block that the value is in has become one text."""
        if mark.is_whole and len(rest) < len(loss.key) and loss.key[-len(rest) :] == rest:
            yield Edit((Move(loss.key[: -len(rest)], mark.key, Shape.AS_TEXT),))

    def _inside(self, loss: Loss, landing: Landing, home: FieldPath, rest: Path) -> Iterator[Edit]:
        if self._new.keys.type_of(home) is list:
            if scalar(loss.value) == landing.field.text and landing.field.path[0] != "data":
                yield Edit((Move(loss.key, home, Shape.IN_A_LIST, rest),))
        elif _is_plain(loss):
            yield from self._solved(loss, landing, (Mark((*home, *rest), STAND_IN),))
        else:
            yield Edit((Move(loss.key, (*home, *rest)),))

    def _solved(self, loss: Loss, landing: Landing, pattern: Pattern) -> Iterator[Edit]:
        """The keys of the pattern get what makes it the old text, or at least the value's part."""
        field, slots = landing.field, [part for part in pattern if isinstance(part, Mark)]
        for parts in solutions(pattern, field) if slots else ():
            edit = self._edit(field, parts)
            if edit and any(move.old == loss.key for move in edit.moves):
                yield edit
                return
        for slot in slots:
            texts = (
                p if isinstance(p, str) else landing.text if p is slot else p.text for p in pattern
            )
            if has_text(landing, "".join(texts)) and landing.text == scalar(loss.value):
                yield Edit((Move(loss.key, slot.key),))

    def _edit(self, field: Field, parts: dict[Mark, str]) -> Edit | None:
        keys = self._old.keys_in.get(field, [])
        own = {k: self._losses[k] for k in keys if k in self._losses and _is_plain(self._losses[k])}
        moves, settings = list[Move](), []
        for mark, text in parts.items():
            if found := _made_of(mark.key, text, own, is_image(field.path)):
                literals = [part for m in found if m.shape is Shape.IN_A_TEXT for part in m.detail]
                # What else is in the field would be frozen: a tag, or another of the user's values.
                is_tag = is_image(field.path) and re.search("[0-9]", "".join(literals))
                if (
                    is_tag
                    or len("".join(literals)) > _MOST_ADDED
                    or (literals and len(own) < len(keys))
                ):
                    return None
                moves += found
            elif is_image(field.path) and text == "docker.io" != self._new.value_of(mark.key):
                settings.append(Setting(mark.key, text))
        return Edit(tuple(moves), tuple(settings))


def solutions(pattern: Pattern, field: Field) -> Iterator[dict[Mark, str]]:
    """The texts for the pattern's keys that give the field's text."""
    texts, parts = [field.text], list(pattern)
    if is_image(field.path):
        image = Image.parse(field.text)
        texts.append(image.address + field.text.removeprefix(image.repository))
        texts.insert(1, f"docker.io/{field.text}" if not image.registry else field.text)
    regex = "".join("(.+?)" if isinstance(part, Mark) else re.escape(part) for part in parts)
    if is_image(field.path) and isinstance(parts[-1], str) and ":" in parts[-1]:
        regex = regex.rpartition(":")[0] + ":.*"  # The chart's own tag changes with each release.
    slots = [part for part in parts if isinstance(part, Mark)]
    for text in dict.fromkeys(texts) if len(slots) <= 4 and len(field.text) <= 300 else ():
        if found := re.fullmatch(regex, text):
            yield dict(zip(slots, found.groups(), strict=True))


def _made_of(
    target: FieldPath, text: str, own: Mapping[FieldPath, Loss], in_image: bool
) -> list[Move]:
    """The moves that give a key this text: from one value, from a part of one, or from several."""
    values = {key: scalar(loss.value) for key, loss in own.items()}
    for key in (key for key, value in values.items() if value == text):
        return [Move(key, target)]
    for key, value in values.items():
        signs = dict.fromkeys(re.findall(r"[^\w.-]", value))
        parts = [(shape, (sign,)) for sign in signs for shape in (Shape.BEFORE, Shape.AFTER)]
        ways = [(shape, ()) for shape in _IMAGE_PARTS] if in_image else parts
        moves = (Move(key, target, shape, detail) for shape, detail in ways)
        for move in (move for move in moves if shapes.fits(value, move)):
            if as_text(shapes.reshaped(value, move)) == text:
                return [move]
    found, rest = list[Move](), text
    inside = (key for key, value in values.items() if holds(text, value))
    for key in sorted(inside, key=lambda key: text.find(values[key])):
        before, value, rest = rest.partition(values[key])
        if not value:
            return []
        found.append(Move(key, target, Shape.IN_A_TEXT, (before, "")))
    return [*found[:-1], *(last._replace(detail=(last.detail[0], rest)) for last in found[-1:])]


def _is_plain(loss: Loss) -> bool:
    return bool(scalar(loss.value)) and "\n" not in scalar(loss.value)
