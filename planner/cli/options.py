"""The options that several commands share."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli import diagnostics
from planner.report import formats

if TYPE_CHECKING:
    from planner.model.review import Shard

Command = TypeVar("Command", bound=Callable[..., Any])
_FILE = click.Path(readable=False)


def _stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(function: Command) -> Command:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def names(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from planner.workflows.naming import labels

    return [label for label in labels(context.params.get("clusters")) if label.startswith(start)]


argocd_version = click.option(
    "--argocd-version", metavar="N.N", help="Argo CD's version.  [default: 3.5]"
)


def settings(function: Command) -> Command:
    """What holds for any Application: its cluster, and what the planner may use."""
    return _stacked(
        click.option("--live", type=_FILE, metavar="FILE", help="Some of the cluster's objects."),
        click.option(
            "--context", metavar="NAME", help="Read the cluster through this kubectl context."
        ),
        click.option(
            "--clusters",
            type=_FILE,
            metavar="FILE",
            help="Clusters, for an ApplicationSet's cluster generator.",
        ),
        click.option(
            "--kube-version", metavar="1.N[.N]", help="The cluster's version.  [default: 1.34]"
        ),
        argocd_version,
        click.option(
            "--kustomize-build-options",
            metavar="FLAGS",
            help="Argo CD's `kustomize.buildOptions`.  [default: those of a live argocd-cm]",
        ),
        click.option(
            "--api-versions",
            multiple=True,
            metavar="GROUP/VERSION",
            help="An API that the cluster serves, for Helm.",
        ),
        click.option(
            "--always-waves",
            is_flag=True,
            help="Assign sync waves even if this sync would succeed without them.",
        ),
        click.option(
            "--guides",
            multiple=True,
            type=_FILE,
            metavar="PATH",
            help="A guide of your own, or a folder of them.",
        ),
        click.option("--no-guides", is_flag=True, help="Use no upgrade guides or paths."),
        click.option(
            "--online", is_flag=True, help="Look images and release notes up, also for local paths."
        ),
        click.option("--offline", is_flag=True, help="Look no image or release notes up."),
    )(function)


def upgrade(function: Command) -> Command:
    return _stacked(
        click.option(
            "--from",
            "from_",
            type=_FILE,
            metavar="A",
            help="The old version or path.  [default: the Application's, else a first install]",
        ),
        click.option(
            "--to",
            type=_FILE,
            metavar="B",
            help="The new version, `latest`, or a path; - is standard input.  "
            "[default, with --app alone: as your files have it]",
        ),
        click.option(
            "--base",
            metavar="REF",
            help="Take the old Application, or else --values, from where this branch left REF.",
        ),
        click.option(
            "--application", type=_FILE, metavar="FILE", help="The Application or ApplicationSet."
        ),
        click.option(
            "--app",
            metavar="NAME[@CLUSTER]",
            shell_complete=names,
            help="An Application of this checkout, or one of several in --application.",
        ),
        click.option(
            "--source",
            type=_FILE,
            metavar="S",
            help="A folder of versions, an umbrella chart or a kustomization, a Helm repository, "
            "oci://…, a Git URL, an operator catalog, or a path or URL with {version}.",
        ),
        click.option(
            "--chart", metavar="NAME", help="The chart, in a repository or among several sources."
        ),
        click.option(
            "--path",
            metavar="DIR",
            help="The folder, in a Git repository or among several sources.",
        ),
        click.option(
            "--subscription",
            type=_FILE,
            metavar="FILE",
            help="An operator's Subscription or ClusterExtension.",
        ),
        click.option("--package", metavar="NAME", help="The operator, in a catalog."),
        click.option(
            "--channel", metavar="NAME", help="Its channel.  [default: the Subscription's]"
        ),
        click.option("--values", multiple=True, type=_FILE, metavar="FILE", help="Helm values."),
        click.option("--set", multiple=True, metavar="K=V", help="A Helm value."),
        click.option(
            "--release",
            metavar="NAME",
            help="The Helm release.  [default: the Application's name, else the chart's]",
        ),
        click.option("--namespace", metavar="NAME", help="The destination namespace."),
        click.option(
            "--to-again",
            type=_FILE,
            metavar="FILE",
            help="A second render of B, to find random values.",
        ),
        settings,
    )(function)


def _diagnostic(flag: str, text: str) -> Callable[[Command], Command]:
    return click.option(
        flag, is_flag=True, expose_value=False, callback=diagnostics.remember, help=text
    )


def _shard(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> "Shard | None":
    if text is None:
        return None
    from planner.model.review import Shard

    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("expected K/N, with K from 1 to N")
    return Shard(int(found[1]), int(found[2]))


shard = click.option(
    "--shard", metavar="K/N", callback=_shard, help="Plan one part of the Applications."
)
repo_url = click.option(
    "--repo-url",
    multiple=True,
    metavar="URL",
    help="A repoURL that means this repository, beside its remotes.",
)
only = click.option(
    "--app",
    "only",
    multiple=True,
    metavar="GLOB",
    shell_complete=names,
    help="Only these Applications, as NAME or NAME@CLUSTER.",
)
also = click.option(
    "--also",
    metavar="NAME",
    multiple=True,
    help="Another Application that shares a file, and is to change too. It may be a glob.",
)
wrap = click.option(
    "--wrap",
    metavar="DIR",
    help="Wrap a chart in a kustomization there, if it has no value for a patch.",
)
children = click.option(
    "--children", is_flag=True, help="For an app of apps: render its children, and order them."
)


def report(forms: Iterable[str]) -> Callable[[Command], Command]:
    return _stacked(
        output(forms),
        click.option(
            "--fail-on", type=click.Choice(["blocker", "warning"]), help="Exit 1 on such a finding."
        ),
    )


def output(forms: Iterable[str]) -> Callable[[Command], Command]:
    """The first format is the default."""
    forms = list(dict.fromkeys(forms))
    return _stacked(
        click.option(
            "--format", "form", type=click.Choice(forms), default=forms[0], show_default=True
        ),
        click.option("--output", type=_FILE, metavar="FILE", help="Write the report here."),
        _diagnostic("--debug", "Show the programs that ran, and the traceback of an error."),
        _diagnostic("--timings", "Show how long each stage and each program took."),
    )


report_on_edits = report(name for name in formats.PLAN if name != "html")
