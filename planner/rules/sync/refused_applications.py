"""Rules on an Application that Argo CD refuses before it applies anything."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.argocd.projects import unreadable
from planner.common import passwords
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import kinds
from planner.kube.resource import ResourceId, named
from planner.model.findings import Hazard, Outcome
from planner.model.release import Release
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.yamlio.fields import string


@rule("project-denies", rank=8, argocd_only=True, may_show=(Outcome.REFUSED,))
def project_denies(analysis: Analysis) -> Iterator[Hazard]:
    """The Application's AppProject does not allow its source, its destination or an object.

    Argo CD then applies nothing at all. The project is taken from the repository, or else from
    `--live` or `--context`. A pull request that narrows or deletes a project is judged against
    each Application in it. If the project would deny the running version too, that is a warning
    which is not new, since the cluster's project may differ from the one at hand.

    A Namespace that `CreateNamespace=true` makes or manages must be allowed like any other object.
    No sync starts either if the project does not exist, or has a sync window that cannot be read.

    Fix: allow it in the AppProject first, or leave the object out.
    """
    if analysis.departure and not analysis.departure.renamed:
        return
    old = analysis.upgrade.old
    had = {hazard.subjects for hazard in _denials(old, analysis.application) if old.objects}
    for hazard in _denials(analysis.upgrade.new, analysis.application):
        yield replace(hazard, severity="warning", new=False) if hazard.subjects in had else hazard
    yield from _unknown_project(analysis)
    yield from _created_namespace(analysis)


def _unknown_project(analysis: Analysis) -> Iterator[Hazard]:
    old, new = analysis.upgrade.old, analysis.upgrade.new
    if (missing := new.missing_project) is None:
        return
    is_new = not old.objects or not old.missing_project or old.missing_project.name != missing.name
    close = get_close_matches(missing.name, missing.others, 1)
    # A project may be defined elsewhere, so only what looks like a slip is a warning.
    if missing.is_certain or (is_new and (close or (old.objects and old.policy.project))):
        where = "the cluster" if missing.is_certain else "the repository"
        yield failure(
            missing.is_certain,
            analysis.application,
            "not sync, since its project does not exist",
            f"There is no AppProject {code(missing.name)} in {where}.",
            f"Did you mean {code(close[0])}?" if close else "Create it, or correct `project`.",
            subjects=("project",),
            new=is_new,
            outcome=Outcome.NO_SYNC,
        )


def _created_namespace(analysis: Analysis) -> Iterator[Hazard]:
    """It is a task of the sync only if it is missing, or if its metadata is managed."""
    policy, key = analysis.policy, ResourceId(*kinds.NAMESPACE, "", analysis.namespace)
    field = policy.project.list_against(key) if policy.project else ""
    if not field or "CreateNamespace=true" not in policy.options or key in analysis.desired:
        return
    old, is_managed = analysis.upgrade.old, policy.namespace_metadata is not None
    is_there = key in analysis.before or key.name in analysis.before.by_namespace
    was_so = (
        bool(old.objects)
        and old.policy.namespace_metadata is not None
        and old.policy.project == policy.project
    )
    if is_managed or not is_there:
        yield failure(
            (is_managed and not was_so) or analysis.cluster.is_without(key),
            key,
            "fail the sync: its project does not allow a Namespace",
            f"`CreateNamespace=true` {'manages it' if is_managed else 'may have to make it'}, "
            f"and the project's `{field}` keeps it out.",
            "Allow Namespaces in the project, or make this one in another way.",
            subjects=("Namespace",),
            new=not was_so,
            outcome=Outcome.NO_SYNC,
        )


def _denials(release: Release, application: ResourceId) -> Iterator[Hazard]:
    policy = release.policy
    if (project := policy.project) is None:
        return
    name, cluster = f"AppProject {code(project.name)}", policy.address

    def denial(key: ResourceId, evidence: str, field: str, subject: str) -> Hazard:
        fix = f"Allow it under `{field}` of that project, before this syncs."
        consequence = "cannot be synced: its project does not allow it"
        return Hazard(
            "blocker", key, consequence, evidence, fix, subjects=(subject,), outcome=Outcome.NO_SYNC
        )

    if project.is_deleted:
        hazard = denial(application, f"This pull request deletes {name}.", "spec", "project")
        yield replace(hazard, fix="Keep the project, or move the Application to another first.")
        return
    for url in (
        url for url in dict.fromkeys(policy.repositories) if not project.permits_source(url)
    ):
        shown = passwords.hidden_in(url)
        yield denial(
            application, f"{name} does not allow the source {code(shown)}.", "sourceRepos", shown
        )
    windows = project.windows_for(policy.application, cluster, release.namespace)
    for field, text in (fault for window in windows for fault in unreadable(window)):
        evidence = f"A sync window of {name} has the {field} {code(text)}, which is not valid."
        fix = "A schedule has cron's five fields, and a duration is such as `90m` or `24h`."
        yield replace(denial(application, evidence, "syncWindows", text), fix=fix)
    own = "" if release.lacks_namespace else release.namespace
    applied = [resource.id for resource in release.objects if annotations.phases(resource)]
    by_namespace = grouped((key for key in applied if key.namespace), lambda key: key.namespace)
    for namespace in dict.fromkeys([own, *by_namespace]):
        if project.permits_destination(cluster, namespace) is False:
            where = f"namespace {code(namespace)} on {code(cluster.name or cluster.server)}"
            key = application if namespace == own else by_namespace[namespace][0]
            hazard = denial(key, f"{name} does not allow {where}.", "destinations", namespace)
            yield replace(hazard, involves=tuple(by_namespace.get(namespace, ())))
    denied = grouped(applied, lambda key: (key.type, project.list_against(key)))
    for ((_, kind), field), keys in denied.items():
        if field:
            evidence = f"The `{field}` of {name} keeps out {named(keys, 3)}."
            hazard = replace(denial(keys[0], evidence, field, kind), involves=tuple(keys))
            yield replace(hazard, fix=f"Change that project's `{field}` before this syncs.")


@rule("namespace-missing", rank=9, standing=True, argocd_only=True)
def namespace_missing(analysis: Analysis) -> Iterator[Hazard]:
    """An object names no namespace, and the Application's destination names none either.

    Argo CD does not fall back to `default`. It gives an `InvalidSpecError`, and no sync starts.
    For a kind whose CRD is not at hand this is a warning, as the kind may be cluster-wide.

    Fix: set `metadata.namespace`, or `spec.destination.namespace` in the Application.
    """
    for resource in analysis.desired if analysis.upgrade.new.lacks_namespace else ():
        key, written = resource.id, string(resource.body, "metadata", "namespace")
        if key.namespace and not written and not annotations.is_hook(resource):
            yield failure(
                key.group in kinds.BUILTIN_GROUPS or key.type in analysis.after.crds,
                key,
                "have no namespace, so that no sync starts",
                "Neither it nor the Application's destination names one.",
                "Set `metadata.namespace`, or `spec.destination.namespace` in the Application.",
                outcome=Outcome.NO_SYNC,
            )
