"""Which bundles OLM installs in turn. It chooses again after each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.model.operators import Entry, Hop, Obstacle, Route, Subscription
from planner.olm import skip_ranges

Channels = Mapping[str, Sequence[Entry]]


def follows(entry: Entry, current: Entry) -> bool:
    is_named = current.name in (entry.replaces, *entry.skips)
    is_in_range = skip_ranges.includes(entry.skip_range, current.version)
    return entry.name != current.name and (is_named or is_in_range)


def in_order(entries: Sequence[Entry], channel: str) -> list[Entry]:
    """From the head down its `replaces` chain, without what is skipped. OLM takes no other."""
    named = {entry.name: entry for entry in entries}
    skipped = {name for entry in entries for name in entry.skips}
    behind = skipped | {entry.replaces for entry in entries}
    heads = [entry for entry in entries if entry.name not in behind]
    if len(heads) != 1:
        names = listing(head.name for head in heads) or "none"
        raise PlannerError(f"OLM needs one head in channel {channel}, which has: {names}")
    chain = heads
    while below := named.pop(chain[-1].replaces, None):
        chain.append(below)
    return [entry for entry in chain if entry.name not in skipped]


def _walk(start: Entry, choose: Callable[[Entry], Entry | None]) -> list[Entry]:
    passed = [start]
    while (following := choose(passed[-1])) and following not in passed:
        passed.append(following)
    return passed[1:]


def along(chain: Sequence[Entry], start: Entry) -> list[Entry]:
    """Of the bundles that follow the installed one, OLM takes the nearest to the head."""
    allowed = [entry for entry in chain if not entry.is_withdrawn]
    return _walk(start, lambda current: next((e for e in allowed if follows(e, current)), None))


def _cut_at(target: Entry, walked: list[Entry], new_channel: str = "") -> Route | None:
    names = [entry.name for entry in walked]
    if target.name not in names:
        return None
    hops = _hops(walked[: names.index(target.name) + 1], new_channel)
    return Route(hops, beyond=walked[-1].version if names[-1] != target.name else "")


def _hops(entries: list[Entry], new_channel: str) -> tuple[Hop, ...]:
    return tuple(Hop(e.name, e.version, "" if n else new_channel) for n, e in enumerate(entries))


def _without_route(start: Entry, target: Entry, walked: list[Entry], where: str) -> Route:
    if versions.is_newer(start.version, target.version):
        message = f"{code(target.version)} is older than {code(start.version)}"
        return Route((), Obstacle.DOWNGRADE, f"{message}; OLM never downgrades.")
    if target.is_withdrawn:
        message = (
            f"{code(target.name)} has the property `olm.deprecated`, so OLM never installs it."
        )
        return Route((), Obstacle.NO_ROUTE, message)
    message = f"No bundle{where} replaces or skips {code(start.name)}."
    if walked:
        way = " → ".join(code(entry.version) for entry in (start, *walked))
        message = f"OLM goes {way}{where}, and never installs {code(target.version)}."
    return Route((), Obstacle.NO_ROUTE, message)


def route_in(chain: Sequence[Entry], start: Entry, target: Entry) -> Route:
    """For bundles that come with no channel."""
    if start.name == target.name:
        return Route()
    walked = along(chain, start)
    return _cut_at(target, walked) or _without_route(start, target, walked, "")


def route(channels: Channels, channel: str, start: Entry, target: Entry) -> Route:
    walked = along(in_order(channels[channel], channel), start)
    if start.name == target.name:
        return Route(beyond=walked[-1].version if walked else "")
    found = _cut_at(target, walked)
    if found is None and not versions.is_newer(start.version, target.version):
        found = next(_through_other_channels(channels, channel, start, target), None)
    return found or _without_route(start, target, walked, f" in channel {code(channel)}")


def route_in_any(channels: Channels, default: str, start: Entry, target: Entry) -> Route:
    """A Subscription that names no channel follows them all, the default one first."""
    names = sorted(channels, key=lambda name: (name != default, name))
    walked = along([entry for name in names for entry in in_order(channels[name], name)], start)
    if start.name == target.name:
        return Route(beyond=walked[-1].version if walked else "")
    return _cut_at(target, walked) or _without_route(start, target, walked, "")


def _through_other_channels(
    channels: Channels, first: str, start: Entry, target: Entry
) -> Iterator[Route]:
    """The fewest changes of channel come first. A channel is left only at its head."""
    chains = {}
    for name in sorted(channels, key=lambda name: name != first):
        try:
            chains[name] = in_order(channels[name], name)
        except PlannerError:
            continue
    queue, seen = [(start, tuple[Hop, ...]())], {start.name}
    for current, hops in queue:
        found = []
        for name, chain in chains.items():
            walked, change = along(chain, current), "" if name == first and not hops else name
            if rest := _cut_at(target, walked, change):
                found.append(replace(rest, hops=hops + rest.hops))
            elif walked and walked[-1].name not in seen:
                seen.add(walked[-1].name)
                queue.append((walked[-1], hops + _hops(walked, change)))
        for one in sorted(found, key=lambda own: bool(own.beyond)):
            names = " and then ".join(code(hop.new_channel) for hop in one.hops if hop.new_channel)
            message = f"Channel {code(first)} does not lead to {code(target.version)}"
            yield replace(one, obstacle=Obstacle.OTHER_CHANNEL, message=f"{message}; {names} does.")


def candidates_v1(channels: Channels, extension: Subscription) -> list[Entry]:
    """The best first: what is not deprecated, and then the highest version."""
    wanted = extension.version_range
    found = [
        entry
        for name, entries in channels.items()
        if name in (extension.channels or channels)
        for entry in entries
        if versions.parse(entry.version)
        and (not wanted or versions.satisfies(entry.version, wanted))
    ]
    return sorted(found, key=_rank, reverse=True)


def _rank(entry: Entry) -> tuple[object, ...]:
    """Of two builds of one version, the later is higher."""
    build = [part.zfill(20) for part in entry.version.partition("+")[2].split(".") if part]
    return not entry.is_deprecated, versions.parse(entry.version), build


def _next_v1(candidates: list[Entry], ignores_edges: bool, current: Entry) -> Entry | None:
    for entry in candidates:
        if entry.name == current.name:
            break
        if ignores_edges or follows(entry, current):
            return entry
    return None


def route_v1(channels: Channels, extension: Subscription, start: Entry, target: Entry) -> Route:
    def walk(own: Subscription) -> list[Entry]:
        return _walk(start, partial(_next_v1, candidates_v1(channels, own), own.ignores_edges))

    walked = walk(extension)
    if start.name == target.name:
        return Route(beyond=walked[-1].version if walked else "")
    if found := _cut_at(target, walked):
        return found
    capped = replace(extension, version_range=f"<={target.version}")
    if found := _cut_at(target, walk(capped)):
        message = f"With its `version` as it is, OLM does not install {code(target.version)}."
        return replace(found, obstacle=Obstacle.OUT_OF_RANGE, message=message)
    for name in channels if extension.channels else ():
        if found := _cut_at(target, walk(replace(extension, channels=(name,))), name):
            message = f"Its channels do not lead to {code(target.version)}; {code(name)} does."
            return replace(found, obstacle=Obstacle.OTHER_CHANNEL, message=message)
    return _without_route(start, target, walked, "")
