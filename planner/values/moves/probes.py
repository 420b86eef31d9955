"""Marks keys of the new chart, to see which of them land where the lost values did."""

from collections.abc import Iterable, Iterator, Sequence

from planner.model.values import Move, Shape
from planner.render.helm.values import prefixes
from planner.values import shapes
from planner.values.map.mapping import Probe, ProbeId, Release
from planner.values.map.marks import STAND_IN, Marked
from planner.values.map.values_map import Reach
from planner.values.moves.candidates import WIDTHS, Candidates, Width
from planner.values.moves.losses import Loss
from planner.values.moves.proof import Proof
from planner.values.texts import own_name, words
from planner.yamlio.fields import Body, FieldPath, Json, get, has, mapping


class Prober:
    def __init__(self, candidates: Candidates, proof: Proof, values: Body) -> None:
        self._candidates, self._proof, self._values = candidates, proof, values
        self._old, self._new = candidates.old, candidates.new
        # A new subchart has many keys, and those that matter are found by their names.
        charts = self._new.charts - self._old.charts
        self._added = [key for key in candidates.likeness.added if charts.isdisjoint(prefixes(key))]
        self._proven, self._could_hide = 0, False
        self._failing: set[ProbeId] = set()
        #: Each with the number of switches that had been set by then.
        self._tried: set[tuple[int, ProbeId]] = set()
        self._seen: set[tuple[int, ProbeId]] = set()
        self._paths: dict[FieldPath, set[tuple[str, ...]]] = {}
        #: Of the last render: the moves, and the switches that were turned on for it.
        self.moves: list[Move] = []
        self.gates: list[FieldPath] = []

    def sets_another(self, key: FieldPath, reach: Reach) -> bool:
        """Its mark has landed in such a field as the value's, and so of another object."""
        return not self._paths.get(key, set()).isdisjoint(at.field.path for at in reach.landings)

    def run(self, losses: Sequence[Loss], known: Sequence[Move], number: int) -> Marked | None:
        """`known` are the moves so far, and `number` is that of the width."""
        release, switches = self._proof.release, self._proof.switches
        if len(self._proof.proven) > self._proven:  # A move may have failed for want of those.
            self._failing = {one for one in self._failing if not one[1]}
            self._proven = len(self._proof.proven)
        probes, gates = self._probes(losses, known, number, release)
        ids = {(switches, probe.id) for probe in (*gates, *probes)}
        if number == len(WIDTHS) - 1:  # This is for the moves that another probe may have hidden.
            if not (self._could_hide and any(probe.move for probe in probes)):
                return None
        elif ids <= self._tried:
            return None
        self.moves, self.gates = [p.move for p in probes if p.move], [gate.key for gate in gates]
        marked = release.marked([*gates, *probes], self._failing)
        self._tried |= ids
        self._remember(marked, switches)
        self._could_hide = any(self._may_hide(p, release) for p in probes if not p.is_entry)
        return marked

    def _remember(self, marked: Marked, switches: int) -> None:
        for field, marks in marked.hits.items():
            for mark in marks:
                self._seen |= {(switches, (mark.key, m, mark.is_entry)) for m in (mark.move, None)}
                self._paths.setdefault(mark.key, set()).add(field.path)

    def _probes(
        self, losses: Sequence[Loss], known: Sequence[Move], number: int, release: Release
    ) -> tuple[list[Probe], list[Probe]]:
        """With the switches that are turned on for them. The first round has none."""
        wanted = self._wanted(losses, known, WIDTHS[number], release)
        probes = [probe for probe in wanted if probe.id not in self._failing]
        if not number:
            return list(_apart(probes)), []
        probes = list(_apart(p for p in probes if not self._may_hide(p, release)))
        gates = (
            Probe(k, True) for k in self._candidates.gates([p.key for p in probes], release.values)
        )
        return probes, [gate for gate in gates if gate.id not in self._failing]

    def _may_hide(self, probe: Probe, release: Release) -> bool:
        return release.is_bold(probe) and self._has_shown(probe, self._proof.switches)

    def _has_shown(self, probe: Probe, switches: int) -> bool:
        """A list or a map must be tried with each value, and a text with any."""
        move = probe.move if isinstance(probe.value, dict | list) else None
        return not self._seen.isdisjoint(
            (switches, (probe.key, m, probe.is_entry)) for m in {move, probe.move}
        )

    def _wanted(
        self, losses: Sequence[Loss], known: Sequence[Move], width: Width, release: Release
    ) -> Iterator[Probe]:
        if texts := [loss for loss in losses if loss.reach.landings]:
            yield from self._moves(losses, known, width)
            yield from (
                Probe(x.key, x.value) for x in texts if x.is_read and has(release.values, x.key)
            )
            yield from self._keys(texts, width, release)
        maps = [key for x in losses if x.landings for key in self._maps(x, release)[: width.maps]]
        for key in dict.fromkeys([*maps, *(self._added if maps and width.is_whole_chart else ())]):
            if (empty := self._empty_like(key, release)) is not None:
                yield Probe(key, empty, is_entry=True)

    def _moves(
        self, losses: Sequence[Loss], known: Sequence[Move], width: Width
    ) -> Iterator[Probe]:
        """A switch that is on goes along, since the texts of its block may not show without it."""
        moving = sorted(
            (x for x in losses if x.value is not False), key=lambda x: not x.reach.landings
        )
        doubtful = {loss.key for loss in losses if loss.is_doubtful}
        moves = self._candidates.moves(moving, known, width)
        moves = [move for move in moves if move.old not in doubtful or move.old[-1] == move.new[-1]]
        for move in moves:
            value = get(self._values, *move.old)
            if move.shape is Shape.IN_A_LIST and move.detail:
                yield Probe((*move.new, 0, *move.detail), value, move)
            else:
                yield Probe(move.new, shapes.reshaped(value, move), move)
        yield from (Probe(*one) for _, one in self._candidates.references(moves, known))

    def _keys(self, losses: list[Loss], width: Width, release: Release) -> Iterator[Probe]:
        """Texts and numbers. One that has no default can hide others when it is set, and waits."""
        ranked = [self._candidates.closest(loss) for loss in losses]
        near = [key for keys in ranked for key in keys[: 4 * (1 + width.empty_keys)]]
        nearest = {key for keys in ranked for key in keys[: width.empty_keys]}
        homes = sorted({loss.key[:-1] for loss in losses if loss.key[1:]})
        beside = [(*home, name) for home in homes for name in mapping(self._new.defaults, *home)]
        for key in dict.fromkeys([*near, *self._added, *beside]):
            if value := self._to_mark(key, release, key in nearest, width):
                yield Probe(key, value)

    def _to_mark(self, key: FieldPath, release: Release, is_near: bool, width: Width) -> Json:
        own, kind = release.value_of(key), self._new.type_of(key)
        if kind not in (str, int, None) or (kind is None and self._new.has_parts(key)):
            return None
        if own:
            is_free = is_near and not has(release.values, key)
            return own if is_free or not self._new.is_choice(own) else None
        is_due = is_near or (kind and width.is_whole_chart and key not in self._old.known)
        return (1 if kind is int else STAND_IN) if is_due else None

    def _maps(self, loss: Loss, release: Release) -> list[FieldPath]:
        """Those that the chart prints whole, and that are named like the value or its fields."""
        fields, places = [at.field for at in loss.landings[:3]], self._proof.places
        where = [place for field in fields for place in places.places(field) or [field[:2]]]
        names = words([*loss.key, *(name for owner, path in where for name in (owner.name, *path))])
        homes = prefixes(loss.key[:-1])
        inside = ((*home, name) for home in homes for name in mapping(release.values, *home))
        near = {*self._candidates.likeness.named(names), *homes, *inside}
        near |= set(self._candidates.closest(loss)[:4])
        fitting = (key for key in near if own_name(key) <= names or key not in self._old.known)
        return sorted(
            (key for key in fitting if self._empty_like(key, release) is not None),
            key=lambda key: (len(words(key) - names), -len(words(key) & names), key),
        )

    def _empty_like(self, key: FieldPath, release: Release) -> Json:
        """An empty map or list, for one that takes any entry. A list must be new, and not set."""
        own = release.value_of(key)
        kind = type(own) if own is not None else self._new.type_of(key) or dict
        if kind is dict or (kind is list and not own and key not in self._old.known):
            return kind() if self._new.takes_any_entry(key) else None
        return None


def _apart(probes: Iterable[Probe]) -> Iterator[Probe]:
    """Of two for one key, the second waits for another round."""
    taken, above = set[FieldPath](), set[FieldPath]()
    for probe in probes:
        key = (*probe.key, STAND_IN) if probe.is_entry and probe.value == {} else probe.key
        if key not in above and taken.isdisjoint(prefixes(key)):
            taken.add(key)
            above.update(prefixes(key))
            yield probe
