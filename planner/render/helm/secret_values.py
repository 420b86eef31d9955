"""What is secret among the values that Helm is given."""

from planner.kube.redaction import SecretRegister
from planner.render.helm import template
from planner.render.helm.template import HelmRun
from planner.sources import encryption
from planner.system.workspace import Workspace
from planner.yamlio.fields import leaves


def add_to(register: SecretRegister, run: HelmRun, workspace: Workspace) -> None:
    """In the work tree, a file of git-crypt is plain text, and all of it is secret."""
    register.add_values(template.all_values(run, workspace))
    for layer in run.layers:
        if layer.path and encryption.git_filter(layer.path, workspace):
            register.add_texts(value for _, value in leaves(layer.values) if isinstance(value, str))


def are_in(render: str, run: HelmRun, workspace: Workspace) -> bool:
    add_to(register := SecretRegister(), run, workspace)
    return register.is_copied_into(render)
