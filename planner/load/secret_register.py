"""Fills the one register of an upgrade's secrets, from its objects and its Helm values."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from planner.common.errors import PlannerError
from planner.kube.redaction import SecretRegister
from planner.model.release import Upgrade
from planner.render.helm import charts, secret_values
from planner.render.helm.errors import public_defaults
from planner.render.helm.template import HelmRun
from planner.system.workspace import Workspace


def register_of(upgrade: Upgrade, runs: Iterable[HelmRun], workspace: Workspace) -> SecretRegister:
    old, new = upgrade.old, upgrade.new
    sides = (old.objects, new.objects, upgrade.cluster.live, old.second_render, new.second_render)
    register = SecretRegister()
    register.add_objects(resource for side in sides if side for resource in side.copies())
    for run in runs:
        secret_values.add_to(register, run, workspace)
        register.add_public(partial(_defaults, run, workspace))
    return register


def _defaults(run: HelmRun, workspace: Workspace) -> set[str]:
    with suppress(PlannerError):
        return public_defaults(charts.defaults(run.chart, workspace), run.is_published)
    return set()
