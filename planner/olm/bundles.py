"""An OLM bundle, as the objects that OLM would make from its ClusterServiceVersion."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from planner.argocd.annotations import HELM_WEIGHT, PATCHED_KEYS
from planner.argocd.policy import SyncPolicy
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.model.operators import CSV, Bundle, Entry
from planner.olm.subscriptions import configured
from planner.yamlio.fields import Body, get, mapping, mappings, string, strings, without
from planner.yamlio.reader import Document

_CSV_KIND = CSV[1]
_RBAC_V1 = f"{kinds.RBAC}/v1"
_WEBHOOK_FIELDS = """
    admissionReviewVersions failurePolicy matchPolicy objectSelector rules sideEffects
    timeoutSeconds
    """.split()


def bundle_of(documents: list[Document]) -> Bundle | None:
    for csv in (document.value for document in documents if document.value["kind"] == _CSV_KIND):
        entry = Entry(
            string(csv, "metadata", "name"),
            str(get(csv, "spec", "version") or ""),
            string(csv, "spec", "replaces"),
            tuple(strings(csv, "spec", "skips")),
            string(csv, "metadata", "annotations", "olm.skipRange"),
        )
        return Bundle(entry, csv)
    return None


def with_config(documents: list[Document], config: Body) -> list[Document]:
    """That of a Subscription."""
    return [
        d._replace(value=configured(d.value, config)) if d.value["kind"] == _CSV_KIND else d
        for d in documents
    ]


def without_metadata(documents: list[Document], label: str) -> list[Document]:
    """Beside its manifests/, a bundle's folder has metadata and tests, which OLM does not apply."""
    homes = {Path(d.file).parent for d in documents if d.value["kind"] == _CSV_KIND}
    if len(homes) > 1:
        raise PlannerError(
            f"{label} holds several OLM bundles. Give it as --source, with two versions"
        )
    return [d for d in documents if not homes or Path(d.file).parent in homes]


def unpacked(documents: list[Document], namespace: str) -> list[Document]:
    """Nothing if they are no bundle. OLM puts everything into the namespace that it installs to."""
    if not bundle_of(documents):
        return []
    found = []
    for document in documents:
        if document.value["kind"] == _CSV_KIND:
            found += [document._replace(value=body) for body in _made(document.value, namespace)]
        else:
            found.append(document._replace(value=_as_olm_reads_it(document.value)))
    # A bundle may also ship an account or a Service that OLM would otherwise make.
    return list({(d.value["kind"], string(d.value, "metadata", "name")): d for d in found}.values())


def sync_policy(base: SyncPolicy) -> SyncPolicy:
    """OLM writes each object whole, ignores no field, and deletes what the bundle drops."""
    return replace(
        base,
        options=("Replace=true",),
        prune=True,
        ignores=(),
        global_ignores=(),
        tracking="annotation",
        compare_options=("ServerSideDiff=false",),
    )


def without_its_own(live: Inventory, old: Inventory) -> Inventory:
    """OLM replaces whatever it made for the old version, under any name."""
    kept = (r for r in live if r.id in old or all(kind != _CSV_KIND for kind, _ in r.owners))
    return Inventory(kept)


def _as_olm_reads_it(body: Body) -> Body:
    """Hooks, waves and sync options mean nothing to it."""
    for key in (*PATCHED_KEYS, HELM_WEIGHT):
        body = without(body, ("metadata", "annotations", key))
    return mapping(without(body, ("metadata", "namespace")))


def _object(api_version: str, kind: str, name: str, **rest: object) -> Body:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def _made(csv: Body, namespace: str) -> Iterator[Body]:
    install = mapping(csv, "spec", "install", "spec")
    for field, role in (("permissions", "Role"), ("clusterPermissions", "ClusterRole")):
        by_account = grouped(mappings(install, field), lambda e: string(e, "serviceAccountName"))
        for account, entries in by_account.items():
            rules = [rule for entry in entries for rule in mappings(entry, "rules")]
            yield from _rights(account, role, rules, namespace)
    selectors = {}
    for entry in mappings(install, "deployments"):
        name = string(entry, "name")
        selectors[name] = mapping(entry, "spec", "selector", "matchLabels")
        yield _object("apps/v1", "Deployment", name, spec=mapping(entry, "spec"))
    served = mappings(csv, "spec", "webhookdefinitions")
    served += mappings(csv, "spec", "apiservicedefinitions", "owned")
    for deployment, entries in grouped(served, lambda e: string(e, "deploymentName")).items():
        # One Service has the ports of all of a Deployment's webhooks and APIs.
        name, ports = f"{deployment.replace('.', '-')}-service", list[Body]()
        for entry in entries:
            port = entry.get("containerPort") or 443
            own = {"name": str(port), "port": port, "targetPort": entry.get("targetPort") or port}
            if own not in ports:
                ports.append(own)
            yield from _served(entry, {"name": name, "namespace": namespace, "port": port})
        spec = {"selector": selectors.get(deployment), "ports": ports}
        yield _object("v1", "Service", name, spec=spec)


def _rights(account: str, role: str, rules: list[Body], namespace: str) -> Iterator[Body]:
    """OLM names roles by a changing hash; here they take the account's name."""
    if account != "default":
        yield _object("v1", "ServiceAccount", account)
    yield _object(_RBAC_V1, role, account, rules=rules)
    role_ref = {"apiGroup": kinds.RBAC, "kind": role, "name": account}
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
    yield _object(_RBAC_V1, f"{role}Binding", account, roleRef=role_ref, subjects=subjects)


def _served(entry: Body, service: Body) -> Iterator[Body]:
    flavour = string(entry, "type")
    if flavour.endswith("AdmissionWebhook"):
        name = string(entry, "generateName")
        client = {"service": {**service, "path": entry.get("webhookPath")}}
        copied = {key: entry[key] for key in _WEBHOOK_FIELDS if key in entry}
        webhook = {"name": name, "clientConfig": client, **copied}
        kind = flavour.replace("AdmissionWebhook", "WebhookConfiguration")
        yield _object(f"{kinds.ADMISSION}/v1", kind, name, webhooks=[webhook])
    elif not flavour:
        group, version = string(entry, "group"), string(entry, "version")
        priorities = {"groupPriorityMinimum": 2000, "versionPriority": 15}
        spec = {"group": group, "version": version, "service": service, **priorities}
        yield _object("apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", spec=spec)
