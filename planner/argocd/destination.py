"""What a renderer is told about the Application and its cluster."""

import re
from dataclasses import dataclass

from planner.kube import kinds


@dataclass(frozen=True)
class Destination:
    application: str
    namespace: str
    kube_minor: int
    #: Beyond the built-in ones: `group/version` and `group/version/Kind`.
    extra_apis: tuple[str, ...] = ()

    @property
    def kube_version(self) -> str:
        return f"1.{self.kube_minor}.0"

    @property
    def api_versions(self) -> list[str]:
        return [*kinds.served_api_versions(self.kube_minor), *self.extra_apis]

    def expand(self, text: str, source: dict[str, object]) -> str:
        """Argo CD's build variables. Any other name is empty, and `$$` is a dollar sign."""
        known = {
            "$": "$",
            "ARGOCD_APP_NAME": self.application,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_SOURCE_PATH": source.get("path", ""),
            "ARGOCD_APP_SOURCE_REPO_URL": source.get("repoURL", ""),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": source.get("targetRevision", ""),
            **{
                f"ARGOCD_APP_REVISION{end}": source.get("targetRevision", "")
                for end in ("", "_SHORT", "_SHORT_8")
            },
        }
        return re.sub(r"\$(?:\{(\w+)\}|(\w+|\$))", lambda m: str(known.get(m[1] or m[2], "")), text)
