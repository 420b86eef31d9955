"""What a CustomResourceDefinition declares, in `v1` and in `v1beta1`."""

import re
from typing import NamedTuple

from planner.kube.kinds import Kind
from planner.kube.resource import Resource, per_resource
from planner.yamlio.fields import Body, FieldPath, mapping, mappings, string, strings


class CrdVersion(NamedTuple):
    served: bool
    storage: bool
    schema: Body


def defined_kind(crd: Body) -> Kind:
    return string(crd, "spec", "group"), string(crd, "spec", "names", "kind")


@per_resource
def versions(crd: Resource) -> dict[str, CrdVersion]:
    shared = mapping(crd.spec, "validation", "openAPIV3Schema")
    declared = {
        string(entry, "name"): CrdVersion(
            entry.get("served") is True,
            entry.get("storage") is True,
            mapping(entry, "schema", "openAPIV3Schema") or shared,
        )
        for entry in mappings(crd.spec, "versions")
    }
    if not declared and (only := string(crd.spec, "version")):
        return {only: CrdVersion(True, True, shared)}
    return declared


def served(crd: Resource) -> list[str]:
    return [name for name, version in versions(crd).items() if version.served]


def storage_version(crd: Resource) -> str:
    return next((name for name, version in versions(crd).items() if version.storage), "")


def conversion_client(crd: Resource) -> FieldPath | None:
    """Where its conversion webhook's client configuration stands, if it has one."""
    if string(crd.spec, "conversion", "strategy") != "Webhook":
        return None
    inner = ("webhookClientConfig",) if crd.version == "v1beta1" else ("webhook", "clientConfig")
    return ("spec", "conversion", *inner)


def maturity(version: str) -> tuple[int, int, int]:
    """Orders version names as a project usually passes through them."""
    if match := re.fullmatch(r"v(\d{1,9})(?:(alpha|beta)(\d{1,9}))?", version):
        return int(match[1]), ("alpha", "beta", None).index(match[2]), int(match[3] or 0)
    return 0, 0, 0


def stored_versions(old: Resource, live: Resource | None) -> tuple[list[str], bool]:
    """The versions in which objects are stored, and whether the cluster itself said so."""
    reported = strings(live.body, "status", "storedVersions") if live else []
    return reported or [storage_version(old)], bool(reported)


def api_versions(crd: Resource) -> list[str]:
    """As a chart's `Capabilities.APIVersions` has them."""
    group, kind = defined_kind(crd.body)
    return [api for v in served(crd) for api in (f"{group}/{v}", f"{group}/{v}/{kind}")]
