"""Fills the one register of an upgrade's secrets, from its objects and its Helm values."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from planner.common.errors import PlannerError
from planner.kube.redaction import SecretRegister
from planner.model.release import Upgrade
from planner.render.helm import charts, template
from planner.render.helm.errors import public_defaults
from planner.render.helm.template import HelmRun
from planner.sources import encryption
from planner.system.workspace import Workspace
from planner.yamlio.fields import leaves


def register_of(upgrade: Upgrade, runs: Iterable[HelmRun], workspace: Workspace) -> SecretRegister:
    old, new = upgrade.old, upgrade.new
    sides = (old.objects, new.objects, upgrade.cluster.live, old.second_render, new.second_render)
    register = SecretRegister()
    register.add_objects(resource for side in sides if side for resource in side.copies())
    for run in runs:
        register.add_values(template.all_values(run, workspace))
        register.add_texts(_decrypted(run, workspace))
        register.add_public(partial(_defaults, run, workspace))
    return register


def _defaults(run: HelmRun, workspace: Workspace) -> set[str]:
    with suppress(PlannerError):
        return public_defaults(charts.defaults(run.chart, workspace), run.is_published)
    return set()


def _decrypted(run: HelmRun, workspace: Workspace) -> Iterator[str]:
    """In the work tree, a file of git-crypt is plain text."""
    for layer in run.layers:
        if layer.path and encryption.git_filter(layer.path, workspace):
            yield from (value for _, value in leaves(layer.values) if isinstance(value, str))
