"""The fields of an Application that a plan does not go by, each in a sentence."""

from collections.abc import Iterator

from planner.argocd.application import Application
from planner.argocd.application_keys import unknown_keys
from planner.argocd.installation import Installation
from planner.common.text import code, listing
from planner.yamlio.fields import Body, FieldPath, dotted, get, string, strings, without

#: The fields of a source that a release added. An earlier one drops them without a word.
_SINCE: dict[FieldPath, tuple[int, int]] = {
    ("tagPrefix",): (3, 5),
    ("directory", "disableExtensionFilter"): (3, 6),
    ("kustomize", "ignoreMissingComponents"): (3, 0),
    ("kustomize", "labelIncludeTemplates"): (3, 0),
}
#: These either count in a plan, or change nothing that it says.
_SYNC_OPTIONS = """
    ApplyOutOfSyncOnly CreateNamespace Delete FailOnSharedResource Prune PruneLast Replace
    RespectIgnoreDifferences ServerSideApply SkipDryRunOnMissingResource Validate
    """.split()


def as_understood(source: Body, argocd: Installation) -> Body:
    for path, since in _SINCE.items():
        source = source if argocd.knows(since) else without(source, path)
    return source


def unsupported_fields(application: Application, argocd: Installation) -> Iterator[str]:
    if unknown := list(unknown_keys(application.body)):
        yield f"The planner does not know the Application's {listing(map(code, unknown))}."
    for source in application.sources:
        for path, since in _SINCE.items():
            if get(source, *path) and not argocd.knows(since):
                release = f"{since[0]}.{since[1]}"
                yield f"Argo CD has `{dotted(path)}` only from {release}, so it was left out."
        if version := string(source, "kustomize", "version"):
            yield f"The source asks for Kustomize {code(version)}; the one on PATH was used."
        if (version := string(source, "helm", "version")) not in ("", "v3"):
            yield f"The source asks for Helm {code(version)}; the one on PATH was used."
    if application.is_hydrated:
        yield "The `drySource` was rendered. The hydrated branch, which syncs, was not read."
    options = strings(application.body, "spec", "syncPolicy", "syncOptions")
    if others := [option for option in options if option.partition("=")[0] not in _SYNC_OPTIONS]:
        yield f"The sync option {listing(map(code, others))} was not taken into account."
