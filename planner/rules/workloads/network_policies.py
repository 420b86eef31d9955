"""The rule on traffic that NetworkPolicies shut."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.calls import has_role_binding
from planner.analysis.workloads.traffic import Traffic, Use, Visitor
from planner.common.groups import grouped
from planner.common.shipped import SHIPPED
from planner.common.text import code, listing
from planner.kube import accounts, kinds, pods, services
from planner.kube.containers import Port, ports_of
from planner.kube.network_policies import Direction, Peer, Peers, Rule, Rules
from planner.kube.resource import Resource
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio import reader
from planner.yamlio.fields import Body, integer, mapping, mappings, string, strings

_DNS = (Port(53, "UDP"), Port(5353, "UDP"))
_API_SERVER = (Port(443), Port(6443), Port(8443))
_URL = re.compile(
    r"\b(https?)://(?:[^\s/@]{1,400}@)?((?:[-a-z0-9]{1,63}\.){1,9}[a-z]{2,24})(?::([0-9]{2,5}))?(?![-\w.])"
)
_INSIDE = re.compile(r"\.svc(\.|$)|\.local$")
_MOST_SHOWN = 3


class _Cut(NamedTuple):
    subject: str
    message: str


@rule("traffic-blocked", rank=198)
def traffic_blocked(analysis: Analysis) -> Iterator[Hazard]:
    """A NetworkPolicy shuts traffic that flows today.

    The policy may be new or changed, or a live one from under which a port or a label moves. A port
    is in use if a Service or a monitor leads to it. Its clients are the workloads whose settings
    name that Service, an Ingress or a route, Prometheus, the API server, and whoever a policy lets
    in today. Egress is checked for those workloads, DNS, the API server and the URLs in settings.

    The first policy on pods that had none is a note that says what stays open. It is a warning if
    it narrows a port none of whose clients is known.

    Fix: add the port or the peer to a policy. Policies add up, so one of your own is enough.
    """
    if not analysis.old or not analysis.after.of_kind(kinds.NETWORK_POLICY):
        return
    sides = _Sides(analysis)
    for new in analysis.after.workloads:
        if not analysis.is_left_over(new.id) and not pods.is_made_by_workload(new):
            yield from _Judge(analysis, sides, new).hazards()


class _Sides:
    """The traffic before and after, and what holds for rules whichever workload they apply to."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.before, self.after = Traffic(analysis.in_use), Traffic(analysis.after)
        self._left_out: dict[str, list[Resource]] = {}
        self._visited: dict[tuple[str, Visitor], bool] = {}
        self.what_stays_open = cache(_what_stays_open)
        self.first_dropped = cache(self._first_dropped)
        self.lost_destinations = cache(self._lost_destinations)
        self.may_visit = cache(self._may_visit)
        self.name_a_workload = cache(self._name_a_workload)

    def _first_dropped(self, old: Peers, new: Peers) -> list[str]:
        found: dict[str, None] = {}
        for peer in self._dropped(old.all, new):
            found[peer] = None
            if len(found) == _MOST_SHOWN:
                break
        return list(found)

    def _lost_destinations(self, had: Rules, has: Rules) -> list[_Cut]:
        """Those that the old rules name, and that are no workloads at hand."""
        cuts, kept = [], set(map(repr, has.all))
        for entry in had.all:
            if repr(entry) in kept:
                continue
            not_checked = [peer for peer in entry.peers if not self.before.named_by(peer)]
            for port in _numbers(entry):
                where = f"port {port}" if port else "every port"
                for peer in self._dropped(not_checked, has.peers_at(port)):
                    message = f"It can no longer reach {where} of {peer}."
                    cuts.append(_Cut(str(port or "all"), message))
        return cuts

    def _dropped(self, old: list[Peer], new: Peers) -> Iterator[str]:
        """A peer that names workloads at hand is judged by what becomes of them."""
        written = set(map(repr, new.all))
        for peer in old:
            is_kept = repr(peer) in written
            if self.before.named_by(peer):
                for successor in self._successors_outside(peer, [peer] if is_kept else new.all[:1]):
                    if not new.take_in(successor):
                        yield successor.id.shown
            elif not is_kept and not any(other.includes(peer) for other in new.all):
                yield peer.shown

    def _successors_outside(self, old: Peer, new: list[Peer]) -> list[Resource]:
        key = repr((old, new))
        if key not in self._left_out:
            peers = Peers(new, self.after.objects)
            successors = (self._analysis.new_object(one.id) for one in self.before.named_by(old))
            self._left_out[key] = [one for one in successors if one and not peers.take_in(one)]
        return self._left_out[key]

    def _name_a_workload(self, peers: Peers) -> bool:
        return any(map(self.after.named_by, peers.all))

    def _may_visit(self, peers: Peers, visitor: Visitor) -> bool:
        if visitor in (Visitor.OUTSIDE, Visitor.API_SERVER):
            is_by_pod = visitor is Visitor.API_SERVER
            return any(
                peer.is_anyone or peer.is_addresses or (is_by_pod and peer.leaves_namespace)
                for peer in peers.all
            )
        return not peers.are_local or any(self._may_name(peer, visitor) for peer in peers.all)

    def _may_name(self, peer: Peer, visitor: Visitor) -> bool:
        named = self.after.named_by(peer)
        if not named:
            # Pods that are named by their labels, and are not at hand, may be the very visitor.
            return peer.names_pods
        key = (repr(peer), visitor)
        if key not in self._visited:
            self._visited[key] = any(_is_visitor(workload, visitor) for workload in named)
        return self._visited[key]


class _Judge:
    """One workload's traffic, in both directions."""

    def __init__(self, analysis: Analysis, sides: _Sides, new: Resource) -> None:
        self._analysis, self._sides = analysis, sides
        self._before, self._after = sides.before, sides.after
        self._old, self._new = analysis.old_object(new.id), new

    def hazards(self) -> Iterator[Hazard]:
        directions: tuple[Direction, ...] = ("ingress", "egress")
        for direction in directions:
            had, has = self._rules(direction)
            if not has.is_isolated:
                continue
            cuts = list(self._ingress() if direction == "ingress" else self._egress())
            if cuts:
                message = " ".join(list(dict.fromkeys(cut.message for cut in cuts))[:_MOST_SHOWN])
                yield Hazard(
                    "warning",
                    self._new.id,
                    "may be cut off from clients"
                    if direction == "ingress"
                    else "may be kept from calling out",
                    f"{message} {self._sides.what_stays_open(has)}",
                    "Allow that traffic. NetworkPolicies add up, so a separate one is enough.",
                    subjects=tuple(f"{direction} {cut.subject}" for cut in cuts),
                )
            elif self._old and not had.is_isolated and not has.are_wide_open:
                yield Hazard(
                    "note",
                    self._new.id,
                    f"will have {direction} limited by a NetworkPolicy for the first time",
                    self._sides.what_stays_open(has),
                    "Nothing, unless it has traffic that these manifests do not show.",
                    subjects=(direction,),
                )

    def _rules(self, direction: Direction) -> tuple[Rules, Rules]:
        """A workload that is new was free of any policy."""
        had = self._before.policies.rules(self._old, direction)
        return had, self._after.policies.rules(self._new, direction)

    def _ingress(self) -> Iterator[_Cut]:
        had, has = self._rules("ingress")
        for port, uses in grouped(self._after.uses_of(self._new), lambda use: use.port).items():
            was = self._earlier_port(self._new, uses[0])
            known = [use for use in uses if use.client]
            earlier = had if was else self._before.policies.rules(None, "ingress")
            old, new = earlier.peers_at(was, self._old), has.peers_at(port, self._new)
            if not old.all or not (was or known):
                continue
            moved = f", where {was} moves to," if was not in (None, port) else ""
            if not new.all:
                message = f"Port {port}{moved} is shut, and {uses[0].through.shown} leads to it."
                yield _Cut(str(port), message)
                continue
            for use in known:
                if isinstance(use.client, Resource):
                    is_cut = self._is_newly_cut("ingress", use.client, self._new, use)
                    who = use.client.id.shown
                elif use.client:
                    may_visit, who = self._sides.may_visit, use.client.value
                    is_cut = may_visit(old, use.client) and not may_visit(new, use.client)
                if is_cut:
                    through = use.through.shown
                    message = f"Port {port} shuts out {who}, which {through} brings there."
                    yield _Cut(str(port), message)
            if was and self._old:
                yield from self._lost_peers(port, old, new, bool(known))

    def _lost_peers(self, port: Port, old: Peers, new: Peers, has_clients: bool) -> Iterator[_Cut]:
        if old.has_anyone:
            is_meant = has_clients or self._sides.name_a_workload(new)
            is_first = not self._rules("ingress")[0].is_isolated
            if not new.has_every_pod and not (is_first and is_meant):
                yield _Cut(
                    str(port),
                    f"Port {port} is open to anyone today, and not all of its clients are known.",
                )
            return
        for peer in self._sides.first_dropped(old, new):
            yield _Cut(str(port), f"Port {port} no longer lets in {peer}.")

    def _earlier_port(self, server: Resource, use: Use) -> Port | None:
        """The port that the same Service port, or the same name, leads to today."""
        old, through = self._analysis.old_object(server.id), self._after.objects[use.through]
        if old is None:
            return None
        if (service := self._analysis.old_object(use.through)) and through.type == kinds.SERVICE:
            for entry in mappings(through.spec, "ports"):
                if services.target(entry, server) == use.port and (
                    earlier := services.same_entry(entry, through, service)
                ):
                    return services.target(earlier, old)
        name, had = ports_of(server).get(use.port), ports_of(old)
        alike = (port for port, own in had.items() if (own and own == name) or port == use.port)
        return next(alike, None) if service else None

    def _is_newly_cut(
        self, direction: Direction, client: Resource, server: Resource, use: Use
    ) -> bool:
        if self._after.policies.lets(direction, client, server, use.port):
            return False
        old_client, old_server = (self._analysis.old_object(one.id) for one in (client, server))
        was = self._earlier_port(server, use)
        if not (old_client and old_server and was):
            return True
        return self._before.policies.lets(direction, old_client, old_server, was)

    def _egress(self) -> Iterator[_Cut]:
        for server, use in self._after.uses_by(self._new):
            if self._is_newly_cut("egress", self._new, server, use):
                message = f"It calls {use.through.shown}, and cannot reach its port {use.port}."
                yield _Cut(str(use.port), message)
        had, has = self._rules("egress")
        for subject, ports, message in self._needs():
            could_leave = any(not had.peers_at(port).are_local for port in ports)
            if could_leave and all(has.peers_at(port).are_local for port in ports):
                yield _Cut(subject, message)
        if had.is_isolated:
            yield from self._sides.lost_destinations(had, has)

    def _needs(self) -> Iterator[tuple[str, tuple[Port, ...], str]]:
        """What it must reach outside its namespace."""
        new, objects = self._new, self._after.objects
        urls = [m for _, value in pods.settings(new) for m in _URL.finditer(value)]
        urls = [
            m
            for m in urls
            if not _INSIDE.search(m[2]) and m[2].split(".")[1] not in objects.namespaces
        ]
        if self._old or urls or self._after.uses_by(new):
            yield "dns", _DNS, "It cannot ask DNS, on port 53 over UDP."
        if has_role_binding(new, objects) and accounts.has_token(new, objects):
            yield "api", _API_SERVER, "It has rights at the API server, and cannot reach it."
        for url in urls:
            port = Port(int(url[3] or (443 if url[1] == "https" else 80)))
            message = f"Its settings name {code(url[2])}, and it cannot reach port {port} there."
            yield str(port), (port,), message


def _what_stays_open(rules: Rules) -> str:
    names = listing((policy.id.shown for policy in rules.policies), 2)
    word = "from" if rules.direction == "ingress" else "to"
    parts = [
        f"{_ports(entry)} {word} {listing(dict.fromkeys(p.shown for p in entry.peers), 2)}"
        for entry in rules.all
    ]
    parts = list(dict.fromkeys(parts))
    if not parts:
        return f"With {names}, nothing stays open."
    more = f"; and {len(parts) - 4} more" if len(parts) > 4 else ""
    return f"With {names}, what stays open is {'; '.join(parts[:4])}{more}."


@cache
def _visitors() -> Body:
    path = SHIPPED / "tables" / "visitors.yaml"
    return mapping(reader.single(path.read_text("utf-8"), path.name))


def _is_visitor(workload: Resource, visitor: Visitor) -> bool:
    group = "scrapers" if visitor is Visitor.PROMETHEUS else "ingress-controllers"
    words, images = strings(_visitors(), group), pods.images(workload).values()
    return any(word in image.repository for word in words for image in images)


def _numbers(entry: Rule) -> list[Port | None]:
    """None stands for all. Ports that are given by name are left out."""
    if not entry.ports:
        return [None]
    numbered = [port for port in entry.ports if integer(port, "port")]
    return [Port(port["port"], string(port, "protocol") or "TCP") for port in numbered]


def _ports(entry: Rule) -> str:
    names = []
    for port in entry.ports:
        span = "-".join(str(port[key]) for key in ("port", "endPort") if port.get(key)) or "any"
        protocol = string(port, "protocol")
        names.append(span if protocol in ("", "TCP") else f"{span}/{protocol}")
    return f"port {listing(map(code, dict.fromkeys(names)), 6)}" if names else "every port"
