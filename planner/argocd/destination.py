"""What a renderer is told about the Application and its cluster."""

import re
from dataclasses import field

from planner.argocd.installation import Installation
from planner.common.records import record
from planner.kube import kinds

# As in a shell, a digit or a sign is a name by itself. Empty or unclosed braces are dropped.
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-])|(\w+)|\{)", re.ASCII)


@record
class Destination:
    application: str
    namespace: str
    kube_minor: int
    #: Beyond the built-in ones: `group/version` and `group/version/Kind`.
    extra_apis: tuple[str, ...] = ()
    project: str = ""
    argocd: Installation = field(default_factory=Installation)
    #: What the source's revision resolves to: a commit, a digest, or a chart's version.
    revision: str = ""
    kube_patch: int = 0

    @property
    def kube_version(self) -> str:
        """Argo CD passes the patch number on since 3.3.3."""
        return f"1.{self.kube_minor}.{self.kube_patch if self.argocd.version >= (3, 3, 3) else 0}"

    @property
    def api_versions(self) -> list[str]:
        return [*kinds.served_api_versions(self.kube_minor), *self.extra_apis]

    def variables(self, source: dict[str, object]) -> dict[str, str]:
        """Argo CD's build environment."""
        known = {
            "NAME": self.application,
            "NAMESPACE": self.namespace,
            "PROJECT_NAME": self.project if self.argocd.version >= (3, 0) else "",
            "REVISION": self.revision,
            "REVISION_SHORT": self.revision[:7],
            "REVISION_SHORT_8": self.revision[:8],
            "SOURCE_PATH": source.get("path"),
            "SOURCE_REPO_URL": source.get("repoURL"),
            "SOURCE_TARGET_REVISION": source.get("targetRevision"),
        }
        return {f"ARGOCD_APP_{name}": str(value or "") for name, value in known.items()}

    def expand(self, text: str, source: dict[str, object]) -> str:
        """Any other name is empty, and `$$` is a dollar sign."""
        known = {"$": "$", **self.variables(source)} if "$" in text else {}
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2] or found[3], ""), text)
