"""Upgrades in which two counts grow together. A plan must cost their sum, not their product.

Each function takes a count, and gives the old and the new objects, for the namespace `demo`.
Some give live objects too.
"""

from tests.support import objects as o

MONITORING = "monitoring.coreos.com/v1"
HOSTNAME = "kubernetes.io/hostname"
HTTP = {"ports": [{"name": "http", "containerPort": 80}]}


def names(count, stem="part"):
    return [f"{stem}{number}" for number in range(count)]


def server(name, image="app:1", **spec):
    return o.deployment(name, {"image": image, **HTTP}, **spec)


def labelled(original, **labels):
    return o.changed(original, metadata__labels=labels)


def relabelled(workload, **labels):
    """Its pods get more labels."""
    own = workload["spec"]["template"]["metadata"]["labels"]
    return o.changed(workload, spec__template__metadata__labels=own | labels)


def network_policy(name, selector, **spec):
    spec = {"podSelector": selector, **spec}
    return o.thing("networking.k8s.io/v1", "NetworkPolicy", name, spec=spec)


def secret_writers(count):
    """Each reads a Secret that nothing renders, and any of the others may create it."""

    def side(image):
        found = []
        for name in names(count):
            container = {"image": image, **o.reads(f"{name}-token")}
            found.append(o.deployment(name, container, serviceAccountName=name))
            found += o.rights(name, "- secrets get create update")
        return found

    return side("app:1"), side("app:2")


def secret_fillers(count):
    """Each mounts an empty Secret, and may write all of them."""

    def side(image):
        found = []
        for name in names(count):
            found += [server(name, image, serviceAccountName=name, **o.mounts(name))]
            found += [o.secret(name), *o.rights(name, "- secrets get update")]
        return found

    return side("app:1"), side("app:2")


def webhook_with_back_end(name, resource, group, **entry):
    return [server(name), o.service(name), o.webhook(resource, group, name, name, **entry)]


def webhooks_and_objects(count):
    """Every new webhook sees every new ConfigMap and Widget. The Widgets need later waves."""
    new = [o.crd()]
    for name in names(count // 10, "check"):
        new += webhook_with_back_end(f"{name}-maps", "configmaps", "")
        new += webhook_with_back_end(f"{name}-widgets", "widgets", "example.com")
    for name in names(count):
        new += [o.config_map(name), o.widget(name)]
    return [o.crd()], new


def webhooks_by_label(count):
    """Each webhook sees one Widget."""
    new = [o.crd()]
    for name in names(count):
        selector = {"matchLabels": {"app": name}}
        new += webhook_with_back_end(
            f"check-{name}", "widgets", "example.com", objectSelector=selector
        )
        new.append(labelled(o.widget(name), app=name))
    return [o.crd()], new


def injected_webhooks(count):
    """Each back end may write any webhook configuration."""
    grant = "admissionregistration.k8s.io validatingwebhookconfigurations update"

    def side(image):
        found = []
        for name in names(count):
            found += [server(name, image, serviceAccountName=name), *o.rights(name, grant)]
            found += [o.service(name), o.webhook(f"{name}s", to=name, name=name)]
        return found

    return side("app:1"), side("app:2")


def service_monitors(count):
    """The Services lose the label by which their monitors find them."""

    def side(key):
        found = []
        for name in names(count):
            spec = {"selector": {"matchLabels": {"app": name}}, "endpoints": [{"port": "http"}]}
            found += [server(name), labelled(o.service(name), **{key: name})]
            found.append(o.thing(MONITORING, "ServiceMonitor", name, spec=spec))
        return found

    return side("app"), side("name")


def pod_monitors(count):
    """They select by an expression, in any namespace, and the pods lose that label."""

    def side(key):
        found = []
        for name in names(count):
            term = {"key": "scrape", "operator": "In", "values": [name]}
            spec = {
                "selector": {"matchExpressions": [term]},
                "namespaceSelector": {"any": True},
                "podMetricsEndpoints": [{"port": "http"}],
            }
            found.append(
                o.changed(relabelled(server(name), **{key: name}), metadata__namespace=name)
            )
            found.append(o.thing(MONITORING, "PodMonitor", name, spec=spec))
        return found

    return side("scrape"), side("metrics")


def network_policies(count):
    """Each workload calls the next, and gets a policy that lets in another one."""
    parts = names(count)
    old, policies = [], [network_policy("deny", {}, policyTypes=["Ingress", "Egress"])]
    for number, name in enumerate(parts):
        variable = {"name": "NEXT_URL", "value": f"http://{parts[(number + 1) % count]}:80"}
        old += [o.deployment(name, {**HTTP, "env": [variable]}), o.service(name)]
        peer = {"podSelector": {"matchLabels": {"app": parts[number - 2]}}}
        selector = {"matchLabels": {"app": name}}
        policies.append(network_policy(name, selector, ingress=[{"from": [peer]}]))
    return old, old + policies


def open_namespace(count):
    """Each workload's policy lets in the whole namespace."""

    def side(image):
        found = []
        for name in names(count):
            selector, rule = {"matchLabels": {"app": name}}, {"from": [{"podSelector": {}}]}
            found += [server(name, image), o.service(name)]
            found.append(network_policy(name, selector, ingress=[rule]))
        return found

    return side("app:1"), side("app:2")


def shared_server(count):
    """All call one server, whose policy names each of them."""

    def side(image):
        variable = {"name": "DATABASE_URL", "value": "http://db:80"}
        clients = [o.deployment(name, {"image": image, "env": [variable]}) for name in names(count)]
        peers = [{"podSelector": {"matchLabels": {"app": name}}} for name in names(count)]
        policy = network_policy("db", {"matchLabels": {"app": "db"}}, ingress=[{"from": peers}])
        return [*clients, server("db"), o.service("db"), policy]

    return side("app:1"), side("app:2")


def budgets(count):
    """Each budget selects by an expression, and allows no eviction in the new version."""

    def side(image, unavailable):
        found = []
        for name in names(count):
            term = {"key": "app", "operator": "In", "values": [name]}
            spec = {"selector": {"matchExpressions": [term]}, "maxUnavailable": unavailable}
            found += [
                server(name, image),
                o.thing("policy/v1", "PodDisruptionBudget", name, spec=spec),
            ]
        return found

    return side("app:1", 1), side("app:2", 0)


def services(count):
    """Each Service loses its pods, beside as many kinds of custom objects."""

    def side(key):
        found = []
        for name in names(count):
            found += [
                relabelled(server(name), **{key: name}),
                o.service(name, selector={"tier": name}),
            ]
            found.append(o.thing("example.com/v1", name.title(), name))
        return found

    return side("tier"), side("layer")


def bindings_and_roles(count):
    """Workloads share an account with many roles, each of which loses a verb."""

    def side(verbs):
        found = [o.account("shared")]
        for name in names(count):
            _, role, _ = o.rights(name, f"example.com {name}s {verbs}")
            found += [role, o.binding(name, name, "shared")]
            found.append(server(name, serviceAccountName="shared"))
        return found

    return side("get list"), side("get")


def aggregated_roles(count):
    """Each account's role is aggregated from another, which comes to read Secrets."""

    def side(grant):
        found = []
        for name in names(count):
            account, part, binding = o.rights(name, grant)
            rule = {"clusterRoleSelectors": [{"matchLabels": {"part-of": name}}]}
            found.append(o.changed(part, rules=None, aggregationRule=rule))
            found.append(
                o.changed(part, metadata={"name": f"{name}-x", "labels": {"part-of": name}})
            )
            found += [account, binding, server(name, serviceAccountName=name)]
        return found

    return side("- configmaps get"), side("- secrets get")


def definitions(count):
    """Each CRD has an object and a controller, and drops a field."""

    def side(*fields):
        found = []
        schema = {"properties": {field: {"type": "string"} for field in fields}}
        for name in names(count):
            found += [o.crd(schema, kind=name.title()), server(name, serviceAccountName=name)]
            found += o.rights(
                name, f"example.com {name}s get", f"example.com {name}s/status update"
            )
            found.append(o.thing("example.com/v1", name.title(), name, spec={"size": "large"}))
        return found

    return side("size", "colour"), side("size")


def controllers(count):
    """Every workload may reconcile every Widget."""

    def side(image):
        found = [o.crd()]
        for name in names(count):
            found += o.rights(name, "example.com widgets get", "example.com widgets/status update")
            found += [server(name, image, serviceAccountName=name), o.widget(name)]
        return found

    return side("app:1"), side("app:2")


def namespaces(count):
    """Half of the Namespaces go, and the rest become hooks and enforce Pod Security."""
    old, new = [], []
    for number, name in enumerate(names(count)):
        old += [o.namespace(name), o.changed(server(name), metadata__namespace=name)]
        if number % 2:
            level = {"pod-security.kubernetes.io/enforce": "restricted"}
            new.append(o.hook(labelled(o.namespace(name), **level)))
            new.append(o.changed(server(name, "app:2"), metadata__namespace=name))
    return old, new


def migrations(count):
    """Each workload gets a Job that migrates with its image."""
    old, new = [], []
    for name in names(count):
        container = {"image": f"{name}:2.{name}", "command": ["manage", "migrate"]}
        old.append(server(name, f"{name}:1"))
        new += [server(name, container["image"]), o.job(f"{name}-migrate", container)]
    return old, new


def pruned_accounts(count):
    """One binding names all accounts, and they are renamed."""

    def side(prefix):
        accounts = [f"{prefix}{name}" for name in names(count)]
        subjects = [
            {"kind": "ServiceAccount", "name": name, "namespace": "demo"} for name in accounts
        ]
        found = [o.changed(o.binding("all"), subjects=subjects), *map(o.account, accounts)]
        return found + [server(name, serviceAccountName=prefix + name) for name in names(count)]

    return side(""), side("shop-")


def autoscalers(count):
    """Each workload gets an autoscaler, and so an entry in `ignoreDifferences`."""
    old = [o.changed(server(name), spec__replicas=3) for name in names(count)]
    return old, old + [o.autoscaler(name) for name in names(count)]


def wide_policies(count):
    """Every policy applies to every workload."""

    def side(image):
        found = []
        for number, name in enumerate(names(count)):
            found += [server(name, image), o.service(name)]
            found.append(network_policy(name, {}, ingress=[{"ports": [{"port": 80 + number}]}]))
        return found

    return side("app:1"), side("app:2")


def webhooks_on_pods(count):
    """One back end answers many webhooks, each of which sees all pods."""
    old = [server("operator"), o.service("operator")]
    old += [o.webhook("pods", "", name=name) for name in names(count)]
    return old, old + [server(name) for name in names(count)]


def early_hooks(count):
    """Each hook reads a Secret that only the Sync phase makes, and they share an account."""
    new = [o.hook(o.account("shared"))]
    for name in names(count):
        job = o.job(name, o.reads(name), serviceAccountName="shared")
        new += [o.hook(job), o.secret(name, password=f"password-of-{name}"), server(name)]
    return [o.account("other")], new


def one_service(count):
    """As many Jobs call a Service as there are workloads behind it."""
    variable = {"name": "API_URL", "value": "http://api:80"}
    old = [relabelled(server(name), tier="api") for name in names(count)]
    old.append(o.service("api", selector={"tier": "api"}))
    return old, old + [o.job(name, {"env": [variable]}) for name in names(count)]


def services_of_all(count):
    """Every Service selects every workload."""

    def side(image):
        pods = [relabelled(server(name, image), tier="web") for name in names(count)]
        return pods + [o.service(name, selector={"tier": "web"}) for name in names(count)]

    return side("app:1"), side("app:2")


def mutual_webhooks(count):
    """Each back end's webhook sees the pods of all the others."""

    def side(image):
        found = []
        for name in names(count):
            found += [server(name, image), o.service(name), o.webhook("pods", "", name, name)]
        return found

    return side("app:1"), side("app:2")


def one_issuer(count):
    """All Certificates name an Issuer that nothing renders."""
    return ([o.certificate(prefix + name, "outside") for name in names(count)] for prefix in "ab")


def nodes(count):
    """Each workload keeps its pods apart, on as many nodes."""

    def side(image):
        for name in names(count):
            term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}}
            apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
            yield server(name, image, nodeSelector={"pool": "a"}, affinity=apart)

    live = (labelled(o.thing("v1", "Node", n), pool="a", **{HOSTNAME: n}) for n in names(count))
    return side("app:1"), side("app:2"), live


def quotas(count):
    """Each workload asks for more CPU, under as many quotas."""

    def side(cpu):
        return [o.deployment(n, {"resources": {"requests": {"cpu": cpu}}}) for n in names(count)]

    hard = {"hard": {"requests.cpu": "1000"}}
    live = (o.thing("v1", "ResourceQuota", name, spec=hard) for name in names(count))
    return side("10m"), side("20m"), (o.changed(one, metadata__namespace="demo") for one in live)


SHAPES = {
    "workloads that may write Secrets": secret_writers,
    "workloads that fill Secrets": secret_fillers,
    "webhooks and objects": webhooks_and_objects,
    "webhooks that select by label": webhooks_by_label,
    "webhooks and CA injectors": injected_webhooks,
    "monitors and Services": service_monitors,
    "monitors and pods": pod_monitors,
    "network policies and workloads": network_policies,
    "network policies that let in a namespace": open_namespace,
    "network policy peers and clients": shared_server,
    "budgets and workloads": budgets,
    "Services and workloads": services,
    "bindings and roles": bindings_and_roles,
    "aggregated roles": aggregated_roles,
    "bindings and accounts": pruned_accounts,
    "CRDs and custom objects": definitions,
    "controllers and custom objects": controllers,
    "Namespaces and objects": namespaces,
    "Jobs and workloads": migrations,
    "hooks and Secrets": early_hooks,
    "ignored fields and objects": autoscalers,
    "network policies on all pods": wide_policies,
    "webhooks and pods": webhooks_on_pods,
    "callers and back ends": one_service,
    "Services that select all workloads": services_of_all,
    "webhooks that see each other": mutual_webhooks,
    "Certificates of one Issuer": one_issuer,
    "nodes and workloads": nodes,
    "quotas and workloads": quotas,
}
