"""Small, valid objects for tests. They go into the namespace `demo`."""

import copy

from planner.yamlio.fields import merge_patch

WAVE = "argocd.argoproj.io/sync-wave"
HOOK = "argocd.argoproj.io/hook"
OPTIONS = "argocd.argoproj.io/sync-options"
RBAC = "rbac.authorization.k8s.io"
REPOSITORY = "https://git.example.com/platform/gitops.git"


def thing(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def changed(original, **fields):
    """`spec__replicas=2` sets a field, a number picks an item, and None removes."""
    result = copy.deepcopy(original)
    for path, value in fields.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("__"))
        parent = result
        for step in steps:
            parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
        if value is None:
            del parent[last]
        else:
            parent[last] = value
    return result


def children(value):
    """(key or index, item) for a map or a list, and nothing for a scalar."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def noted(original, notes):
    return merge_patch(original, {"metadata": {"annotations": notes}})


def wave(original, number):
    return noted(original, {WAVE: str(number)})


def hook(original, phase="PreSync"):
    return noted(original, {HOOK: phase})


def pod_spec(container=None, **spec):
    return {"containers": [{"name": "main", "image": "app:1", **(container or {})}], **spec}


def workload(kind, name, container=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(container, **spec)}
    selector = {"matchLabels": {"app": name}}
    return thing("apps/v1", kind, name, spec={"selector": selector, "template": template})


def deployment(name="web", container=None, **spec):
    return workload("Deployment", name, container, **spec)


def claim_spec(size="1Gi", **spec):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}


def stateful_set(name="db", template="data"):
    claims = [{"metadata": {"name": template}, "spec": claim_spec()}]
    plain = workload("StatefulSet", name)
    return changed(plain, spec__serviceName="peers", spec__volumeClaimTemplates=claims)


def job(name="migrate", container=None, **spec):
    template = {"spec": pod_spec(container, restartPolicy="Never", **spec)}
    return thing("batch/v1", "Job", name, spec={"template": template})


def service(name="web", app=None, **spec):
    base = {"selector": {"app": app or name}, "ports": [{"name": "http", "port": 80}]}
    return thing("v1", "Service", name, spec={**base, **spec})


def account(name="web"):
    return thing("v1", "ServiceAccount", name)


def secret(name="creds", **values):
    return thing("v1", "Secret", name, **({"stringData": values} if values else {}))


def config_map(name="settings", **values):
    return thing("v1", "ConfigMap", name, data=values)


def claim(name="data", size="1Gi", **spec):
    return thing("v1", "PersistentVolumeClaim", name, spec=claim_spec(size, **spec))


def storage_class(name="fast", **rest):
    return thing("storage.k8s.io/v1", "StorageClass", name, provisioner="disk.example.com", **rest)


def namespace(name):
    return thing("v1", "Namespace", name)


def ingress(name="web", to="web", port=80):
    backend = {"service": {"name": to, "port": {"number": port}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    rules = [{"host": "web.example.com", "http": {"paths": paths}}]
    return thing("networking.k8s.io/v1", "Ingress", name, spec={"rules": rules})


def autoscaler(name="web"):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 5}
    return thing("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)


def binding(name="web", role="view", subject="web"):
    return thing(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        name,
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        subjects=[{"kind": "ServiceAccount", "name": subject, "namespace": "demo"}],
    )


def rights(name, *grants):
    """An account with a role. Each grant is `group resource verb…`, with `-` for the core group."""
    rules = [
        {"apiGroups": [group.strip("-")], "resources": [resource], "verbs": verbs}
        for group, resource, *verbs in map(str.split, grants)
    ]
    role = thing(f"{RBAC}/v1", "ClusterRole", name, rules=rules)
    return [account(name), role, binding(name, name, name)]


def mounts(name, kind="secret"):
    key = {"secret": "secretName", "persistentVolumeClaim": "claimName"}.get(kind, "name")
    return {"volumes": [{"name": "files", kind: {key: name}}]}


def reads(name, key="password"):
    return {"env": [{"name": "VALUE", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}]}


def crd(spec=None, versions=("v1",), storage=None, kind="Widget"):
    spec = {"type": "object", **(spec or {"x-kubernetes-preserve-unknown-fields": True})}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    listed = [
        {
            "name": name,
            "served": True,
            "storage": name == (storage or versions[0]),
            "schema": schema,
        }
        for name in versions
    ]
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    body = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": listed}
    name = f"{names['plural']}.example.com"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=body)


def huge_crd():
    return crd({"description": "x" * 270_000})


def widget(name="widget", version="v1", **spec):
    return thing(f"example.com/{version}", "Widget", name, spec=spec)


def webhook(resource="widgets", group="example.com", to="operator", name="admission", **entry):
    rule = {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"],
        "resources": [resource],
    }
    own = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": to, "namespace": "demo", "port": 80}},
        "rules": [rule],
    }
    kind = "ValidatingWebhookConfiguration"
    return thing("admissionregistration.k8s.io/v1", kind, name, webhooks=[{**own, **entry}])


def issuer(name, ca=None):
    spec = {"ca": {"secretName": ca}} if ca else {"selfSigned": {}}
    return thing("cert-manager.io/v1", "Issuer", name, spec=spec)


def certificate(name, by):
    spec = {"secretName": name, "issuerRef": {"name": by}}
    return thing("cert-manager.io/v1", "Certificate", name, spec=spec)


def application(name="app", options=(), ignores=(), prune=True, **spec):
    policy = {"automated": {"prune": prune}, **({"syncOptions": list(options)} if options else {})}
    destination = {"server": "https://kubernetes.default.svc", "namespace": "demo"}
    body = {"project": "default", "destination": destination, "syncPolicy": policy, **spec}
    body |= {"ignoreDifferences": list(ignores)} if ignores else {}
    return changed(
        thing("argoproj.io/v1alpha1", "Application", name, spec=body), metadata__namespace="argocd"
    )


def folder_source(path, **rest):
    return {"repoURL": REPOSITORY, "path": path, "targetRevision": "HEAD", **rest}
