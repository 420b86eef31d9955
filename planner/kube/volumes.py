"""The volumes of a workload whose files outlast its pods."""

from typing import NamedTuple

from planner.common.text import code
from planner.kube import kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId, per_resource
from planner.yamlio.fields import Body, mapping, mappings, string, strings

CLAIM, TEMPLATE, HOST_PATH = "persistentVolumeClaim", "volumeClaimTemplates", "hostPath"
#: Each source that is written into the pod, and the field that names the place of its files.
_INLINE = {
    HOST_PATH: "path",
    "awsElasticBlockStore": "volumeID",
    "azureDisk": "diskName",
    "azureFile": "shareName",
    "cephfs": "path",
    "gcePersistentDisk": "pdName",
    "iscsi": "iqn",
    "nfs": "path",
    "rbd": "image",
}
_WITHOUT_FS_GROUP = (HOST_PATH, "nfs", "cephfs", "azureFile")


class Store(NamedTuple):
    """Where files are kept, whatever the pod calls the volume."""

    source: str
    name: str

    @property
    def shown(self) -> str:
        nouns = {CLAIM: "claim", TEMPLATE: "claim template"}
        return f"{nouns.get(self.source, f'{self.source} volume')} {code(self.name)}"

    def claim(self, workload: Resource) -> ResourceId:
        return ResourceId(*kinds.CLAIM, workload.id.namespace, self.name)


@per_resource
def stores(workload: Resource) -> dict[str, Store]:
    """By the name that a `volumeMount` gives."""
    found = {}
    for volume in mappings(pods.pod_spec(workload), "volumes"):
        for source, field in {CLAIM: "claimName", **_INLINE}.items():
            if name := string(volume, source, field):
                found[string(volume, "name")] = Store(source, name)
    names = (string(entry, "metadata", "name") for entry in mappings(workload.spec, TEMPLATE))
    return found | {name: Store(TEMPLATE, name) for name in names}


def claim_spec(store: Store, workload: Resource, objects: Inventory) -> Body:
    """Empty if it is no claim, or one that is not at hand."""
    if store.source == CLAIM:
        claim = objects.get(store.claim(workload))
        return claim.spec if claim else {}
    templates = mappings(workload.spec, TEMPLATE) if store.source == TEMPLATE else []
    named = (entry for entry in templates if string(entry, "metadata", "name") == store.name)
    return mapping(next(named, None), "spec")


def takes_fs_group(store: Store, workload: Resource, objects: Inventory) -> bool:
    """Whether the kubelet gives its files to the pod's `fsGroup`."""
    spec = claim_spec(store, workload, objects)
    policy = string(driver(string(spec, "storageClassName"), objects), "spec", "fsGroupPolicy")
    if store.source in _WITHOUT_FS_GROUP or policy == "None":
        return False
    return policy == "File" or "ReadWriteMany" not in strings(spec, "accessModes")


def driver(class_name: str, objects: Inventory) -> Body:
    """The CSIDriver behind a StorageClass, if both are at hand."""
    known = objects.storage_class(class_name)
    name = string(known.body, "provisioner") if known else ""
    found = objects.get(ResourceId(*kinds.CSI_DRIVER, "", name))
    return found.body if found else {}
