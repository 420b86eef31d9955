"""`planner plan` as a function."""

import os
from collections.abc import Iterable, Sequence

from planner.common.errors import PlannerError
from planner.report import published
from planner.report.document import Document
from planner.workflows import plan as workflow

PathLike = str | os.PathLike[str]


def plan(
    *,
    to: PathLike | None = None,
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
    online: bool = False,
    offline: bool = False,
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
    flags = {name: _as_flag(value) for name, value in locals().items()}
    made, failure = workflow.plan(flags)
    result = published.plan(Document(made))
    if failure:
        error = PlannerError(failure)
        error.plan = result
        raise error
    return result


def _as_flag(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(_as_flag, value))
    return value
