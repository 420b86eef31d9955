"""What a checkout of kubernetes/kubernetes says of its APIs: gates, gated fields, lifecycles."""

import re
from functools import cache

API = "staging/src/k8s.io/api"
#: The gates of the fields whose comments name none.
UNNAMED = {
    "apps.v1.StatefulSetSpec.ordinals": "StatefulSetStartOrdinal",
    "apps.v1.StatefulSetSpec.persistentVolumeClaimRetentionPolicy": "StatefulSetAutoDeletePVC",
    "apiextensions.v1.CustomResourceDefinitionVersion.selectableFields": (
        "CustomResourceFieldSelectors"
    ),
    "core.v1.Lifecycle.stopSignal": "ContainerStopSignals",
    "core.v1.PodSpec.hostUsers": "UserNamespacesSupport",
    "core.v1.ServiceSpec.trafficDistribution": "ServiceTrafficDistribution",
    "core.v1.TopologySpreadConstraint.matchLabelKeys": "MatchLabelKeysInPodTopologySpread",
    "core.v1.VolumeProjection.podCertificate": "PodCertificateRequest",
    "storage.v1.CSIDriverSpec.seLinuxMount": "SELinuxMountReadWriteOncePod",
}

_GATE = re.compile(r"^\t(?:\w+\.)?(\w+): +(\{Default:.*|\{\n(?:\t\t.*\n)+)", re.M)
_STAGE = re.compile(r'\{(?:Version: version.MustParse\("1\.(\d+)"\), )?Default: (true|false)')
_STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.M | re.S)
_FIELD = re.compile(r'((?:^\t//.*\n)*)^\t(\S+) .*?`.*?json:"(\w*)', re.M)
_STEP = re.compile(r"func \(in \*(\w+)\) APILifecycle(\w+)\(.*\n\treturn (.*)")


def gates(checkout):
    """For each feature gate, its stages: the first minor version, or None, and its default."""
    lists = ("staging/src/k8s.io/*/pkg/features/*_features.go", "pkg/features/*kube_features.go")
    text = "".join(file.read_text() for at in lists for file in sorted(checkout.glob(at)))
    found = {}
    for name, stages in _GATE.findall(text):
        for minor, default in _STAGE.findall(stages):
            found.setdefault(name, []).append((int(minor) if minor else None, default == "true"))
    return found


def field_gates(checkout, known):
    """For each `struct.field`, the gates that its `+featureGate` mark or its comment names."""
    found = {}
    for package in sorted(checkout.glob(f"{API}/*/v*")):
        structs = dict(_STRUCT.findall(_types_in(package)))
        for struct in structs:
            for field, comment in _fields(struct, structs):
                marked = ",".join(re.findall(r"\+featureGate=(\S+)", comment)).split(",")
                named = [word for word in marked if word in known] or _in_prose(comment, known)
                if named:
                    found[f"{package.parent.name}.{package.name}.{struct}.{field}"] = named
    return found | {key: [gate] for key, gate in UNNAMED.items()}


def _fields(struct, structs):
    for comment, name, field in _FIELD.findall(structs.get(struct, "")):
        yield from [(field, comment)] if field else _fields(name, structs)


def _in_prose(comment, known):
    """Only the field's own stage counts, and not a gate on some of its values."""
    text = " ".join(comment.replace("//", " ").split())
    is_staged = re.search(r"(?i)\bthis (is an? |field is (an? |in )?)(alpha|beta)\b", text)
    return [word for word in re.findall(r"\w+", text) if word in known][:1] if is_staged else []


def lifecycles(checkout):
    """For each alpha or beta `group/version/Kind`: its first release, its end, its successor."""
    found = {}
    for file in sorted(checkout.glob(f"{API}/*/v*[ab]*/zz_generated.prerelease-lifecycle.go")):
        register = (file.parent / "register.go").read_text()
        group = re.search(r'GroupName = "(.*)"', register)[1]
        steps = {(kind, step): said for kind, step, said in _STEP.findall(file.read_text())}
        for kind in (kind for kind, step in steps if step == "Removed"):
            first, end = (int(steps[kind, step][3:]) for step in ("Introduced", "Removed"))
            successor = re.findall(r'"(.*?)"', steps.get((kind, "Replacement"), ""))[:2]
            found[f"{group}/{file.parent.name}/{kind}"] = [first, end, "/".join(successor)]
    return found


def enum_values(checkout, struct, field):
    """The constants of the field's type."""
    group, version, name = struct.split(".")
    text = _types_in(checkout / API / group / version)
    body = dict(_STRUCT.findall(text)).get(name, "")
    declared = re.search(rf'^\t\w+ +[][*]*(\w+) +`json:"{field}[,"]', body, re.M)
    constants = re.findall(rf'^\t\w+ +{declared[1]} += "(.+)"', text, re.M) if declared else []
    return set(constants) if declared and declared[1] != "string" else set()


@cache
def _types_in(package):
    return "".join(file.read_text() for file in package.glob("types*.go"))
