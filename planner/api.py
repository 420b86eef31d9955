"""`planner plan` as a function."""

import os
from collections.abc import Sequence

from planner.common.errors import PlannerError
from planner.load.options import Options
from planner.report import published
from planner.report.document import Document
from planner.system.workspace import Workspace
from planner.workflows.plan import planned

PathLike = str | os.PathLike[str]


def plan(
    *,
    to: PathLike,
    from_: PathLike | None = None,
    base: str | None = None,
    source: PathLike | None = None,
    chart: str | None = None,
    path: str | None = None,
    application: PathLike | None = None,
    app: str | None = None,
    clusters: PathLike | None = None,
    release: str | None = None,
    values: Sequence[PathLike] = (),
    set: Sequence[str] = (),
    live: PathLike | None = None,
    context: str | None = None,
    to_again: PathLike | None = None,
    namespace: str | None = None,
    kube_version: str | None = None,
    argocd_version: str | None = None,
    api_versions: Sequence[str] = (),
    always_waves: bool = False,
    guides: Sequence[PathLike] = (),
    no_guides: bool = False,
    kustomize_build_options: str | None = None,
    children: bool = False,
    subscription: PathLike | None = None,
    package: str | None = None,
    channel: str | None = None,
) -> published.Plan:
    """Plan an upgrade. Each argument is the option of `planner plan` of that name.

    Like the command, it reads the planner.yaml of the working directory or above it.
    Raises PlannerError when no plan can be made. If only the new chart refuses the values, the
    error has the plan as its `plan`.
    """

    def text(value: PathLike | None) -> str | None:
        return None if value is None else os.fspath(value)

    options = Options(
        to=os.fspath(to),
        from_=text(from_),
        base=base,
        source=text(source),
        chart=chart,
        path=path,
        application=text(application),
        app=app,
        clusters=text(clusters),
        release=release,
        values=tuple(os.fspath(item) for item in values),
        set=tuple(set),
        live=text(live),
        context=context,
        to_again=text(to_again),
        namespace=namespace,
        kube_version=kube_version,
        argocd_version=argocd_version,
        api_versions=tuple(api_versions),
        always_waves=always_waves,
        guides=tuple(os.fspath(item) for item in guides),
        no_guides=no_guides,
        kustomize_build_options=kustomize_build_options,
        children=children,
        subscription=text(subscription),
        package=package,
        channel=channel,
    )
    with Workspace() as workspace:
        made = planned(options, workspace, despite_failure=True)
    result = published.plan(Document(made.plan))
    if made.loaded.failure:
        error = PlannerError(made.loaded.failure)
        error.plan = result
        raise error
    return result
