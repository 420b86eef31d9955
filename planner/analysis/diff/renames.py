"""Pairs objects that left the render with their successors.

Each candidate pair is scored on its names, its content, and the references that now use the
new name. A pair lends evidence to the objects that it names, so pairing runs in rounds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from planner.analysis.diff import similarity
from planner.analysis.states import States
from planner.common.groups import grouped
from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.rbac import accounts_of
from planner.kube.references import by_place, references
from planner.kube.resource import Resource, ResourceId
from planner.model.release import Rename
from planner.yamlio.fields import mappings, string

#: Each round pairs what reaches its score; the surest pairs go first, to inform the rest.
_ROUNDS = (1.5, 1.2, 1.2, 1.0, 1.0, 1.0)
#: Added if a reference switches from one to the other, and if a likely pair names another pair.
_SWITCHED, _NAMES_A_PAIR, _LIKELY = 0.9, 0.4, 0.6
#: Up to this many objects may share a word or a trait for it to suggest candidates.
_COMMON = 40

Pair = tuple[ResourceId, ResourceId]


def renames(states: States) -> dict[ResourceId, Rename]:
    """By old id. A CRD is never renamed: another name is another API."""
    old, new = states.old, states.new
    gone = [r for r in old if r.id not in new and r.type != kinds.CRD]
    if not gone:
        return {}
    come = [r for r in new if r.id not in old and r.type != kinds.CRD]
    scores = {(was.id, now.id): _score(was, now) for was, now in _candidates(gone, come)}
    for pair in _same_stores(gone, come):
        scores[pair] = max(scores.get(pair, 0), _ROUNDS[1])
    paired = _paired(scores, old, new)
    unpaired = [r for r in gone if r.id not in paired]
    return paired | {rename.old: rename for rename in _live_successors(unpaired, states)}


def _paired(scores: dict[Pair, float], old: Inventory, new: Inventory) -> dict[ResourceId, Rename]:
    paired, taken, switched = dict[ResourceId, Rename](), set[ResourceId](), set[Pair]()
    fresh = [(r.id, r.id) for r in old if r.id in new]
    for threshold in _ROUNDS:
        for was, now in _switches(fresh, old, new):
            if (was in old, was in new, now in old, now in new) == (True, False, False, True):
                switched.add((was, now))
                if (was, now) not in scores:
                    scores[was, now] = _score(old[was], new[now])
        scores = {p: v for p, v in scores.items() if p[0] not in paired and p[1] not in taken}
        totals = {pair: v + (_SWITCHED if pair in switched else 0) for pair, v in scores.items()}
        for was, now in [pair for pair, total in totals.items() if _LIKELY <= total < threshold]:
            if _name_a_pair(old[was], new[now], paired):
                totals[was, now] += _NAMES_A_PAIR
        fresh = list(_best(totals, threshold))
        for was, now in fresh:
            paired[was] = Rename(was, now, _evidence(old[was], new[now], (was, now) in switched))
            taken.add(now)
    return paired


def _candidates(gone: list[Resource], come: list[Resource]) -> Iterator[tuple[Resource, Resource]]:
    """Pairs of one kind that share a word or a trait which few others have."""

    def clues(resource: Resource) -> set[tuple[str, str]]:
        found = similarity.name_words(resource) | similarity.traits(resource)
        return {(resource.id.kind, clue) for clue in (*found, resource.id.name)}

    index: dict[tuple[str, str], list[Resource]] = defaultdict(list)
    for resource in come:
        for clue in clues(resource):
            index[clue].append(resource)
    for was in gone:
        sharing = (index.get(clue, ()) for clue in clues(was))
        for now in {now for found in sharing if len(found) <= _COMMON for now in found}:
            yield was, now


def _same_stores(gone: list[Resource], come: list[Resource]) -> Iterator[Pair]:
    """The only StatefulSets, one a side, that run a program on a claim template of one name."""

    def store(resource: Resource) -> tuple[object, ...]:
        templates = mappings(resource.spec, "volumeClaimTemplates")
        names = frozenset(string(template, "metadata", "name") for template in templates)
        return (resource.id.namespace, pods.image_names(resource), names) if names else ()

    old, new = (grouped((r for r in side if store(r)), store) for side in (gone, come))
    for key, found in old.items():
        if len(found) == len(new.get(key, ())) == 1:
            yield found[0].id, new[key][0].id


def _score(was: Resource, now: Resource) -> float:
    first, second = was.id.name, now.id.name
    if first == second:
        moved_group = was.id.namespace == now.id.namespace
        return 1.5 if moved_group or was.id.group == now.id.group else 0.0
    if was.id.group != now.id.group:
        return 0.0
    if similarity.same_stem(first, second):
        return 1.5
    score = 0.8 * similarity.overlap(similarity.name_words(was), similarity.name_words(now))
    if similarity.is_affixed(first, second):
        score += 0.3
    score += 0.8 * similarity.content_overlap(was, now)
    if was.type in (kinds.SERVICE_ACCOUNT, kinds.NAMESPACE) or not similarity.traits(was):
        # With no content to compare, a prefix weighs more than a suffix, which may be a sibling's.
        is_prefixed = first.endswith(f"-{second}") or second.endswith(f"-{first}")
        score += 0.55 if is_prefixed else 0.15
    if pods.is_workload(was):
        score += 0.3 if pods.image_names(was) & pods.image_names(now) else -0.3
    return score - (0.3 if was.id.namespace != now.id.namespace else 0)


def _best(totals: dict[Pair, float], threshold: float) -> Iterator[Pair]:
    """Greedily, best first. An object with two equally good partners is left alone."""
    ranked = sorted((-round(v, 6), pair) for pair, v in totals.items() if v >= threshold)
    rivals: dict[tuple[float, ResourceId], list[Pair]] = defaultdict(list)
    for score, pair in ranked:
        for side in pair:
            rivals[score, side].append(pair)
    used: set[ResourceId] = set()
    for score, pair in ranked:
        if used.isdisjoint(pair):
            tied = [p for side in pair for p in rivals[score, side] if p != pair]
            if not any(map(used.isdisjoint, tied)):
                yield pair
            used.update(pair)


def _switches(pairs: Iterable[Pair], old: Inventory, new: Inventory) -> Iterator[Pair]:
    """What an object names in a place where its successor names something else."""
    for was, now in pairs:
        before, after = by_place(old[was]), by_place(new[now])
        for place in before.keys() & after.keys():
            yield from _only_change(before[place], after[place])
        # A webhook that is split off into a workload of its own is not the old one's successor.
        callers = (referrer.type for referrer, _ in new.referrers.get(now, ()))
        if was.type == kinds.SERVICE and set(callers).isdisjoint(kinds.WEBHOOK_CONFIGURATIONS):
            backends = ([w.id for w in side.backends(k)] for side, k in ((old, was), (new, now)))
            yield from _only_change(*backends)
        if was != now and was in old.services:
            for headless in (False, True):
                yield from _only_change(_fronts(old, was, headless), _fronts(new, now, headless))
        if was.type == kinds.SERVICE_ACCOUNT and was != now:
            for kind in kinds.BINDINGS:
                yield from _only_change(_bindings(old, was, kind), _bindings(new, now, kind))


def _name_a_pair(was: Resource, now: Resource, paired: dict[ResourceId, Rename]) -> bool:
    """Whether the old one names something renamed, and the new one its successor."""
    successors = {paired[ref.target].new for ref in references(was) if ref.target in paired}
    return any(ref.target in successors for ref in references(now))


def _fronts(side: Inventory, workload: ResourceId, headless: bool) -> list[ResourceId]:
    """The Services of one sort that send to this workload alone."""
    return [
        service.id
        for service in side.services.get(workload, ())
        if (service.spec.get("clusterIP") == "None") == headless
        and len(side.backends(service.id)) == 1
    ]


def _bindings(side: Inventory, account: ResourceId, kind: kinds.Kind) -> list[ResourceId]:
    users = (user for user, _ in side.referrers.get(account, ()))
    return [user.id for user in users if user.type == kind and accounts_of(user) == [account]]


def _only_change(before: list[ResourceId], after: list[ResourceId]) -> Iterator[Pair]:
    gone, come = set(before) - set(after), set(after) - set(before)
    if len(gone) == len(come) == 1 and (was := gone.pop()).type == (now := come.pop()).type:
        yield was, now


def _evidence(was: Resource, now: Resource, switched: bool) -> str:
    first, second = was.id.name, now.id.name
    signs = {
        "the same name": first == second,
        "a new hash or number": similarity.same_stem(first, second),
        "a prefix or suffix": similarity.is_affixed(first, second),
        "like content": similarity.content_overlap(was, now) >= 0.5,
        "references now use the new name": switched,
    }
    return ", ".join(sign for sign, seen in signs.items() if seen) or "like names"


class _LiveNames:
    """The live objects that neither version renders, by the old names that they may stand for."""

    def __init__(self, states: States) -> None:
        self._live = states.live
        self._affixed: dict[ResourceId, set[ResourceId]] = defaultdict(set)
        #: By the name that the same references had before.
        self.switched: dict[ResourceId, set[ResourceId]] = defaultdict(set)
        referrers: set[ResourceId] = set()
        for key in (live.id for live in states.live):
            if key in states.old or key in states.new:
                continue
            parts = key.name.split("-")
            for cut in range(1, len(parts)):
                for part in (parts[:cut], parts[cut:]):
                    self._affixed[key._replace(name="-".join(part))].add(key)
            referrers.update(referrer.id for referrer, _ in states.new.referrers.get(key, ()))
        for referrer in filter(states.old.__contains__, referrers):
            for was, now in _switches([(referrer, referrer)], states.old, states.new):
                is_unrendered = now not in states.old and now not in states.new
                if is_unrendered and now in states.live and now.namespace == was.namespace:
                    self.switched[was].add(now)

    def near(self, old: ResourceId) -> list[Resource]:
        return [self._live[key] for key in self._affixed[old] | self.switched[old]]


def _live_successors(gone: list[Resource], states: States) -> Iterator[Rename]:
    """An operator may already have made the successor, under its instance's name."""
    if not gone or not states.live:
        return
    others = _LiveNames(states)
    for was in gone:
        found = []
        for now in others.near(was.id):
            owners = [owner for _, owner in now.owners]
            name = was.id.name
            if any(now.id.name in (f"{owner}-{name}", f"{name}-{owner}") for owner in owners):
                found.append((0, now.id, "a live object with its owner's name added"))
            elif now.id in others.switched[was.id]:
                found.append((1, now.id, "a live object, and references now use its name"))
            elif "-" in name and now.id.name.endswith(f"-{name}"):
                found.append((2, now.id, "a live object with a prefix"))
        found.sort()
        if found and (found[0][0] == 0 or len(found) == 1):
            yield Rename(was.id, *found[0][1:])
