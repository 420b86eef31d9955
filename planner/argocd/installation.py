"""The Argo CD that renders: its version, and the settings that bear on what it renders."""

import re
from collections.abc import Iterable

from planner.argocd.plugins import Plugin
from planner.common.records import record
from planner.yamlio.fields import Body, mapping, string

#: Major, minor and, if it is known, patch. Without that, it counts as the minor's first release.
Version = tuple[int, ...]
DEFAULT_VERSION: Version = (3, 5)
SETTINGS, PARAMETERS = "argocd-cm", "argocd-cmd-params-cm"

BUILD_OPTIONS = "kustomize.buildOptions"
#: The other keys of those two that bear on a plan. None holds a secret.
KNOWN_SETTINGS = re.compile(
    r"application\.(resourceTrackingMethod|instanceLabelKey)|resource\.(ex|in)clusions"
    r"|resource\.customizations(\.(health|ignoreDifferences)\..+)?"
    r"|applicationsetcontroller\.(policy|enable\.policy\.override|enable\.new\.git\.file\.globbing)"
    r"|globalProjects|resource\.compareoptions|controller\.diff\.server\.side"
    r"|reposerver\.enable\.git\.submodule"
)


@record
class Installation:
    version: Version = DEFAULT_VERSION
    #: The user did not say which version.
    is_assumed: bool = True
    #: `kustomize.buildOptions`. None if they are not known.
    build_options: str | None = None
    #: The Git generator's `files` are globs in which only `**` crosses folders.
    new_file_globs: bool = False
    submodules: bool = True
    #: The ApplicationSet controller's own policy, if that wins over each ApplicationSet's.
    forced_set_policy: str = ""
    default_set_policy: str = "sync"
    plugins: tuple[Plugin, ...] = ()
    #: By ApplicationSet, as JSON, what stands in for a generator that needs a live service.
    generators: tuple[tuple[str, str], ...] = ()

    def knows(self, since: Version) -> bool:
        """For a field that a release added. Whoever sets it is taken to run such a release."""
        return self.is_assumed or self.version >= since


def is_before_3_3_13(argocd: Version) -> bool:
    """Or before 3.4.5, which got the same changes."""
    return argocd < (3, 3, 13) or (3, 4) <= argocd < (3, 4, 5)


def installation_of(
    version: Version | None,
    build_options: str | None,
    live: Iterable[Body],
    settings: tuple[tuple[str, str], ...],
) -> Installation:
    """`settings` are those of planner.yaml. The `live` ConfigMaps win."""
    maps = {
        string(body, "metadata", "name"): mapping(body, "data")
        for body in live
        if body.get("kind") == "ConfigMap"
    }
    parameters = maps.get(PARAMETERS, dict(settings))

    def of_sets(key: str) -> str:
        return string(parameters, f"applicationsetcontroller.{key}")

    if build_options is None and SETTINGS in maps:
        build_options = string(maps[SETTINGS], BUILD_OPTIONS)
    may_override = of_sets("enable.policy.override") == "true"
    return Installation(
        version or DEFAULT_VERSION,
        version is None,
        build_options,
        of_sets("enable.new.git.file.globbing") == "true",
        string(parameters, "reposerver.enable.git.submodule") != "false",
        "" if may_override else of_sets("policy"),
        of_sets("policy") or "sync",
    )
