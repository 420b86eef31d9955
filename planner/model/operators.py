"""An operator as OLM sees it: its bundles, its Subscription, and the route between versions."""

from dataclasses import field
from enum import Enum, auto
from typing import NamedTuple

from planner.common.records import record
from planner.kube.resource import ResourceId
from planner.yamlio.fields import Body

CSV = ("operators.coreos.com", "ClusterServiceVersion")
SUBSCRIPTION = ("operators.coreos.com", "Subscription")
OPERATOR_GROUP = ("operators.coreos.com", "OperatorGroup")
INSTALL_PLAN = ("operators.coreos.com", "InstallPlan")
EXTENSION = ("olm.operatorframework.io", "ClusterExtension")


class Entry(NamedTuple):
    """A bundle in a channel, with what it upgrades from."""

    name: str
    version: str
    replaces: str = ""
    skips: tuple[str, ...] = ()
    skip_range: str = ""
    is_deprecated: bool = False
    #: It has the property `olm.deprecated`, so OLM v0 never installs it.
    is_withdrawn: bool = False


class Bundle(NamedTuple):
    entry: Entry
    #: Its ClusterServiceVersion.
    csv: Body

    @property
    def package(self) -> str:
        return self.entry.name.partition(".")[0]


@record
class Subscription:
    """Or a ClusterExtension of OLM v1."""

    id: ResourceId
    package: str
    #: Where the operator is installed.
    namespace: str
    #: Empty for the default channel or, in OLM v1, for all.
    channels: tuple[str, ...] = ()
    catalog: str = ""
    is_manual: bool = False
    #: The names of ClusterServiceVersions.
    installed: str = ""
    starting: str = ""
    config: Body = field(default_factory=dict)
    #: The rest is for OLM v1 alone.
    version_range: str = ""
    ignores_edges: bool = False
    checks_crds: bool = True
    watches: str = ""

    @property
    def is_v1(self) -> bool:
        return self.id.type == EXTENSION


class Hop(NamedTuple):
    name: str
    version: str
    #: The channel to change to before it, if any.
    new_channel: str = ""


class Obstacle(Enum):
    NO_ROUTE = auto()
    DOWNGRADE = auto()
    #: There is a route once the Subscription is edited.
    OTHER_CHANNEL = auto()
    OUT_OF_RANGE = auto()


@record
class Route:
    hops: tuple[Hop, ...] = ()
    obstacle: Obstacle | None = None
    #: A sentence on the obstacle.
    message: str = ""
    #: The version that OLM goes on to after the last hop, if it is left alone.
    beyond: str = ""


class Need(NamedTuple):
    """An API or a package that a bundle requires."""

    #: For an API, its group, version and kind.
    api: tuple[str, str, str] | None
    package: str = ""
    version_range: str = ""
    #: The package of the catalog that meets it.
    provider: str = ""


@record
class Operator:
    """What is known of an upgrade by OLM, beyond the objects of its two bundles."""

    route: Route
    subscription: Subscription | None = None
    #: What its OperatorGroup watches; an empty name is all namespaces. None if that is not known.
    watched: tuple[str, ...] | None = None
    #: By the name of a bundle.
    needs: dict[str, tuple[Need, ...]] = field(default_factory=dict)
    #: The version of each package that a Subscription is seen to have installed.
    installed: dict[str, str] = field(default_factory=dict)
    #: The installed bundle, if the catalog no longer has it.
    unknown_start: str = ""

    @property
    def is_v1(self) -> bool:
        return bool(self.subscription and self.subscription.is_v1)
