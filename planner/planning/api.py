"""`planner plan` as a function."""

import os
from collections.abc import Sequence
from pathlib import Path

from planner.argocd.owners import Owner
from planner.errors import PlannerError
from planner.model.plan import Plan
from planner.planning.assembly import Planned, make_plan
from planner.planning.gathering import gather
from planner.planning.options import Options
from planner.planning.ownership import in_checkout, owners_of
from planner.planning.route import Route
from planner.planning.subject import Subject, choose_application
from planner.sources import config
from planner.sources.repositories import Checkout, Repositories
from planner.sources.workspace import Workspace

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
) -> Plan:
    """Plan an upgrade. Each argument is the option of `planner plan` of that name.

    Like the command, it reads the planner.yaml of the working directory or above it.
    Raises PlannerError when no plan can be made.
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
    )
    with Workspace() as workspace:
        return planned(options, workspace)[0].plan


def planned(given: Options, workspace: Workspace) -> tuple[Planned, Subject]:
    for flag, side in (("--from", given.from_), ("--to", given.to)):
        if side == "":
            raise PlannerError(f"{flag} is empty; give a version or a path")
    options = given.completed(config.find(Path.cwd()))
    near = Path(options.application).parent if options.application else Path.cwd()
    repositories = Repositories(workspace, Checkout.around(near) or Checkout.around(Path.cwd()))
    subject = Subject(options, repositories, choose_application(options, repositories))
    gathered = gather(subject)

    def find_owners() -> list[Owner]:
        application, setting = subject.application, gathered.setting
        return owners_of(application, in_checkout(setting), setting) if application else []

    return make_plan(Route(gathered, subject), given.as_command("apply"), find_owners), subject
