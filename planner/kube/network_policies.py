"""What NetworkPolicies let through, to and from the pods of each workload."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache, cached_property
from itertools import chain
from typing import Literal, NamedTuple

from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import addresses, kinds, pods
from planner.kube.containers import Port, ports_of
from planner.kube.inventory import Inventory
from planner.kube.label_index import SelectorIndex
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import NAME_LABEL, may_select_namespace
from planner.kube.selectors import described, implies, keys_of, selects
from planner.yamlio.fields import Body, Json, get, integer, mappings, string, strings

Direction = Literal["ingress", "egress"]


class Peer(NamedTuple):
    """One entry of `from` or `to`. An empty one stands for a rule that has none: anyone."""

    entry: Body
    #: That of its policy.
    namespace: str

    @property
    def is_anyone(self) -> bool:
        """Clusters are taken to have IPv4, so all of IPv6 is not everyone."""
        is_whole = string(self.entry, "ipBlock", "cidr") == "0.0.0.0/0"
        return not self.entry or (is_whole and not strings(self.entry, "ipBlock", "except"))

    @property
    def is_every_pod(self) -> bool:
        """Of every namespace."""
        selectors = (self.entry.get(key) for key in ("namespaceSelector", "podSelector"))
        return self.is_anyone or (self.leaves_namespace and not any(map(keys_of, selectors)))

    @property
    def is_addresses(self) -> bool:
        return self.entry.get("ipBlock") is not None

    @property
    def leaves_namespace(self) -> bool:
        return self.entry.get("namespaceSelector") is not None

    @property
    def is_local(self) -> bool:
        """It takes in only pods of the policy's own namespace."""
        return bool(self.entry) and not self.is_addresses and not self.leaves_namespace

    @property
    def pod_selector(self) -> Json:
        return None if self.is_addresses else self.entry.get("podSelector")

    @property
    def names_pods(self) -> bool:
        return bool(keys_of(self.entry.get("podSelector")))

    def takes_in(self, workload: Resource, objects: Inventory) -> bool:
        """True also where the pods' addresses, or the labels of their Namespace, would decide."""
        if not self.entry or self.is_addresses:
            return True
        if not selects(self.entry.get("podSelector"), pods.pod_labels(workload)):
            return False
        if not self.leaves_namespace:
            return workload.id.namespace == self.namespace
        return may_select_namespace(self.entry["namespaceSelector"], workload.id.namespace, objects)

    def includes(self, other: "Peer") -> bool:
        """Whether it takes in everyone that the other does."""
        if self.is_anyone or other.is_anyone:
            return self.is_anyone
        if self.is_addresses or other.is_addresses:
            return _has_addresses(self.entry, other.entry)
        has_pods = implies(other.pod_selector, self.pod_selector)
        return has_pods and implies(other._namespaces(), self._namespaces())

    def _namespaces(self) -> object:
        own = {"matchLabels": {NAME_LABEL: self.namespace}}
        return self.entry["namespaceSelector"] if self.leaves_namespace else own

    @property
    def shown(self) -> str:
        if self.is_anyone:
            return "anyone"
        if self.is_addresses:
            return f"the addresses {code(string(self.entry, 'ipBlock', 'cidr'))}"
        labels = described(self.pod_selector)
        spaces = described(self.entry.get("namespaceSelector"))
        who = f"pods with {code(labels)}" if labels else "all pods"
        if not self.leaves_namespace:
            return f"{who} in this namespace"
        return f"{who} in namespaces with {code(spaces)}" if spaces else f"{who} in any namespace"


def _has_addresses(outer: Body, inner: Body) -> bool:
    wide, narrow = (addresses.block(string(entry, "ipBlock", "cidr")) for entry in (outer, inner))
    if not wide or not narrow:
        return outer == inner
    gaps, known = (
        [*filter(None, map(addresses.block, strings(entry, "ipBlock", "except")))]
        for entry in (outer, inner)
    )
    cutting = (gap for gap in gaps if _holds(narrow, gap) or _holds(gap, narrow))
    return _holds(wide, narrow) and all(any(_holds(k, gap) for k in known) for gap in cutting)


def _holds(wide: addresses.Network, narrow: addresses.Network) -> bool:
    return narrow[0] in wide and narrow[-1] in wide


class Rule(NamedTuple):
    peers: list[Peer]
    #: Empty for all.
    ports: list[Body]

    def opens(self, port: Port, server: Resource | None) -> bool:
        """A name is that of a port of the `server`. If that is not known, it may be any."""
        return not self.ports or any(_is_port(entry, port, server) for entry in self.ports)


def _is_port(entry: Body, port: Port, server: Resource | None) -> bool:
    if (string(entry, "protocol") or "TCP") != port.protocol:
        return False
    name, first = string(entry, "port"), integer(entry, "port")
    if name.isdecimal():
        first = int(name)
    elif name:
        return server is None or ports_of(server).get(port) == name
    return first is None or first <= port.number <= (integer(entry, "endPort") or first)


class Peers:
    """Those that are let through at one port."""

    def __init__(self, peers: list[Peer], objects: Inventory) -> None:
        self.all, self._objects, self._parts = peers, objects, [self]
        self.has_anyone = any(peer.is_anyone for peer in peers)
        self.has_every_pod = any(peer.is_every_pod for peer in peers)
        self.are_local = all(peer.is_local for peer in peers)

    @classmethod
    def together(cls, parts: list["Peers"], objects: Inventory) -> "Peers":
        """Without another look at each peer."""
        if len(parts) == 1:
            return parts[0]
        whole = cls([], objects)
        whole.all, whole._parts = list(chain.from_iterable(part.all for part in parts)), parts
        whole.has_anyone = any(part.has_anyone for part in parts)
        whole.has_every_pod = any(part.has_every_pod for part in parts)
        whole.are_local = all(part.are_local for part in parts)
        return whole

    def take_in(self, workload: Resource) -> bool:
        labels = pods.pod_labels(workload)
        near = (peer for part in self._parts for peer in part._index.selecting(labels))
        return any(peer.takes_in(workload, self._objects) for peer in near)

    @cached_property
    def _index(self) -> SelectorIndex[Peer]:
        return SelectorIndex(self.all, lambda peer: peer.pod_selector)


class _Alike:
    """What policies that select the same pods let through, in one direction."""

    def __init__(self, policies: list[Resource], direction: Direction, objects: Inventory) -> None:
        self.policies, self._objects = policies, objects
        key = "from" if direction == "ingress" else "to"
        self.all = [
            Rule(
                [Peer(entry, policy.id.namespace) for entry in mappings(rule, key) or [{}]],
                mappings(rule, "ports"),
            )
            for policy in policies
            for rule in mappings(policy.spec, direction)
        ]
        if not policies:
            self.all = [Rule([Peer({}, "")], [])]
        self._at_every_port = [rule for rule in self.all if not rule.ports]
        self.are_wide_open = any(p.is_anyone for rule in self._at_every_port for p in rule.peers)
        #: The place of each rule by its ports. None is for names, ranges, and all ports.
        self._places: dict[int | None, list[int]] = defaultdict(list)
        for place, rule in enumerate(self.all):
            for entry in rule.ports or [{}]:
                number = None if "endPort" in entry else integer(entry, "port")
                self._places[number].append(place)
        self._peers: dict[Hashable, Peers] = {}

    def peers_at(self, port: Port | None, server: Resource | None = None) -> Peers:
        name = ports_of(server).get(port) if server and port else None
        key = (port, server is None, name)
        if key not in self._peers:
            if port is None:
                rules = self._at_every_port
            else:
                places = sorted({*self._places[port.number], *self._places[None]})
                rules = [self.all[at] for at in places if self.all[at].opens(port, server)]
            self._peers[key] = Peers([peer for rule in rules for peer in rule.peers], self._objects)
        return self._peers[key]


class Rules:
    """What all policies on some pods let through, in one direction."""

    def __init__(self, parts: list[_Alike], direction: Direction, objects: Inventory) -> None:
        self._parts, self.direction, self._objects = parts, direction, objects
        self.is_isolated = any(part.policies for part in parts)
        self.are_wide_open = any(part.are_wide_open for part in parts)
        self._peers: dict[tuple[int, ...], Peers] = {}

    @cached_property
    def policies(self) -> list[Resource]:
        return sorted((one for part in self._parts for one in part.policies), key=lambda p: p.id)

    @cached_property
    def all(self) -> list[Rule]:
        return [rule for part in self._parts for rule in part.all]

    def peers_at(self, port: Port | None, server: Resource | None = None) -> Peers:
        """None asks for those that are let through at every port."""
        parts = [part.peers_at(port, server) for part in self._parts]
        if (key := tuple(map(id, parts))) not in self._peers:
            self._peers[key] = Peers.together(parts, self._objects)
        return self._peers[key]


class Policies:
    def __init__(self, objects: Inventory) -> None:
        self.objects = objects
        listed = objects.of_kind(kinds.NETWORK_POLICY)
        #: Policies that select the same pods in the same directions.
        self._groups = list(grouped(listed, _reach).values())
        self._isolating: dict[tuple[ResourceId, Direction], list[int]] = defaultdict(list)
        self._rules: dict[tuple[Direction, tuple[int, ...]], Rules] = {}
        self._alike = cache(self._read)
        for number, (policy, *_) in enumerate(self._groups):
            for workload in objects.matching(policy.id.namespace, policy.spec.get("podSelector")):
                # Most network plugins leave pods on the host's network alone.
                if not pods.pod_spec(workload).get("hostNetwork"):
                    for direction in _directions(policy):
                        self._isolating[workload.id, direction].append(number)

    def _read(self, number: int | None, direction: Direction) -> _Alike:
        policies = [] if number is None else sorted(self._groups[number], key=lambda p: p.id)
        return _Alike(policies, direction, self.objects)

    def rules(self, workload: Resource | None, direction: Direction) -> Rules:
        """Pods that no policy selects, and so those of no workload, let everything through."""
        numbers = tuple(self._isolating.get((workload.id, direction), ())) if workload else ()
        if (direction, numbers) not in self._rules:
            parts = [self._alike(number, direction) for number in numbers or [None]]
            self._rules[direction, numbers] = Rules(parts, direction, self.objects)
        return self._rules[direction, numbers]

    def lets(self, direction: Direction, client: Resource, server: Resource, port: Port) -> bool:
        """Ingress is judged by the server's policies, and egress by the client's."""
        own, other = (server, client) if direction == "ingress" else (client, server)
        return self.rules(own, direction).peers_at(port, server).take_in(other)


def _reach(policy: Resource) -> Hashable:
    return policy.id.namespace, repr(policy.spec.get("podSelector")), tuple(_directions(policy))


def _directions(policy: Resource) -> list[Direction]:
    types = strings(policy.spec, "policyTypes")
    types = types or ["Ingress", *(["Egress"] if get(policy.spec, "egress") else [])]
    both: tuple[Direction, ...] = ("ingress", "egress")
    return [direction for direction in both if direction.title() in types]
