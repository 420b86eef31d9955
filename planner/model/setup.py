"""What `planner init` found in a repository, and did."""

from dataclasses import field

from planner.common.records import record
from planner.model.gaps import Gap
from planner.yamlio.fields import Body


@record
class OwnArgoCD:
    """The Argo CD that a repository installs. It may install several."""

    #: The oldest first.
    versions: list[str] = field(default_factory=list)
    #: The keys of its ConfigMaps that bear on a plan, where all installations agree.
    settings: dict[str, str] = field(default_factory=dict)
    #: The command of each config management plugin, by its name.
    plugins: dict[str, str] = field(default_factory=dict)
    #: As a file of clusters lists them.
    clusters: list[Body] = field(default_factory=list)
    #: The folder that has all of their Secrets, unless a chart makes some.
    clusters_folder: str = ""
    #: Why each Application that seems to install it could not be rendered.
    failures: dict[str, str] = field(default_factory=dict)


@record
class Setup:
    applications: int
    #: The values files that each root is installed with.
    roots: dict[str, list[str]]
    #: The destinations of the Applications.
    clusters: list[str]
    argocd: OwnArgoCD
    gaps: list[Gap]
    #: The files that are new or longer.
    written: list[str]
    #: What only the user can do.
    to_do: list[str]
    #: Of the commits that `pr --fix` makes.
    commit_email: str
