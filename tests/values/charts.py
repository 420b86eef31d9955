"""Small charts, one pair for each kind of change to values."""

from typing import NamedTuple

from tests.support.cli import write
from tests.support.servers import chart

SIDES = ("--from=old", "--to=new", "--values=values.yaml")


def shows(name="shown", **entries):
    """A ConfigMap with the value of each expression."""
    data = "".join(
        f"  {key}: {{{{ {text} | toString | quote }}}}\n" for key, text in entries.items()
    )
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n{data}"


def runs(container):
    return (
        "---\napiVersion: example.com/v1\nkind: Runner\nmetadata: {name: shop}\n"
        "spec:\n  containers:\n"
        f"  - name: shop\n    {container}\n"
    )


def only_if(condition, text):
    return f"{{{{ if {condition} }}}}\n{text}{{{{ end }}}}\n"


def refusing(key):
    return only_if(f".Values.{key}", f'{{{{ fail "`{key}` is gone" }}}}')


def pair(old, new, values):
    """Each side is its templates and its defaults."""
    chart("old", "1.0.0", *old)
    chart("new", "2.0.0", *new)
    write("values.yaml", values)


class Change(NamedTuple):
    old: tuple
    new: tuple
    values: dict
    migrated: dict
    rule: str = "values-ignored"


BASE = shows("base", a='"b"')
IMAGE = "image: shop\n    "
EACH_NAMED = "{{ range .Values.queues }}\n" + shows("{{ .name }}", size=".size") + "{{ end }}"
EACH_KEYED = (
    "{{ range $n, $q := .Values.queues }}\n" + shows("{{ $n }}", size="$q.size") + "{{ end }}"
)
EACH_VARIABLE = (
    "env: [{{ range $k, $v := .Values.env }}{name: {{ $k }}, value: {{ $v }} }{{ end }}]"
)
LEVELS = {"server": {"logLevel": "info"}, "dex": {"logLevel": "info"}}
DEX = shows("dex", level=".Values.dex.logLevel")
FLAGS = (
    IMAGE
    + "args: [{{ range $n, $r := .Values.%s }}'--%s.{{ $n }}.acme.email={{ $r%s }}',{{ end }}]"
)
PARAMS = shows("params") + "  {{ toJson .Values.params }}\n"
FROM_PARAMS = (
    "env: [{name: SHOP_LOG_LEVEL, valueFrom: {configMapKeyRef: {name: params, key: log.level}}}]"
)
JOBS = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: jobs}\ndata:\n  jobs: |\n%s"
OWN_JOBS = "{{ range .Values.jobs }}\n    - {{ . }}{{ end }}"

CHANGES = {
    "renamed": Change(
        (shows(v=".Values.replicaCount"), {"replicaCount": 1}),
        (shows(v=".Values.replicas"), {"replicas": 1}),
        {"replicaCount": 3},
        {"replicas": 3},
    ),
    "nothing alike in the names": Change(
        (shows(v=".Values.colour"), {"colour": "red"}),
        (shows(v=".Values.ui.k9"), {"ui": {f"k{n}": "red" for n in range(30)}}),
        {"colour": "green"},
        {"ui": {"k9": "green"}},
    ),
    "a namesake that sets another object": Change(
        (shows(level=".Values.server.logLevel") + DEX, LEVELS),
        (
            shows(level=".Values.logging.server") + DEX,
            {"logging": {"server": "info"}, "dex": LEVELS["dex"]},
        ),
        {"server": {"logLevel": "warn"}},
        {"logging": {"server": "warn"}},
    ),
    "a block with a switch": Change(
        (
            BASE + only_if(".Values.canary.enabled", shows(v=".Values.canary.host")),
            {"canary": {"enabled": False, "host": "a"}},
        ),
        (
            BASE + only_if(".Values.extras.canary.enabled", shows(v=".Values.extras.canary.host")),
            {"extras": {"canary": {"enabled": False, "host": "a"}}},
        ),
        {"canary": {"enabled": True, "host": "bird"}},
        {"extras": {"canary": {"enabled": True, "host": "bird"}}},
    ),
    "a switch that is turned round": Change(
        (BASE + only_if("not .Values.disableCache", shows(v="1")), {"disableCache": False}),
        (BASE + only_if(".Values.cache.enabled", shows(v="1")), {"cache": {"enabled": True}}),
        {"disableCache": True},
        {"cache": {"enabled": False}},
    ),
    "a list of one becomes a value": Change(
        (shows(v="first .Values.hosts"), {"hosts": ["a"]}),
        (shows(v=".Values.hostname"), {"hostname": "a"}),
        {"hosts": ["shop.test"]},
        {"hostname": "shop.test"},
    ),
    "a value becomes a field of a list's item": Change(
        (runs(IMAGE + "envFrom: [secretRef: {name: '{{ .Values.secret }}'}]"), {"secret": "a"}),
        (runs(IMAGE + "envFrom: {{ toJson .Values.extraEnvFrom }}"), {"extraEnvFrom": []}),
        {"secret": "shop-env"},
        {"extraEnvFrom": [{"secretRef": {"name": "shop-env"}}]},
    ),
    "a list becomes a map": Change(
        (BASE + EACH_NAMED, {"queues": []}),
        (BASE + EACH_KEYED, {"queues": {}}),
        {"queues": [{"name": "mail", "size": 5}, {"name": "jobs", "size": 7}]},
        {"queues": {"mail": {"size": 5}, "jobs": {"size": 7}}},
        "values-changed",
    ),
    "a map becomes a list of variables": Change(
        (runs(IMAGE + EACH_VARIABLE), {"env": {}}),
        (runs(IMAGE + "env: {{ toJson .Values.env }}"), {"env": []}),
        {"env": {"TZ": "UTC"}},
        {"env": [{"name": "TZ", "value": "UTC"}]},
        "values-changed",
    ),
    "a copy of the old default is split": Change(
        (runs("image: {{ .Values.repository }}:1"), {"repository": "a.io/shop"}),
        (
            runs("image: {{ .Values.registry }}/{{ .Values.repository }}:2"),
            {"registry": "a.io", "repository": "shop"},
        ),
        {"repository": "a.io/shop"},
        {"registry": "a.io", "repository": "shop"},
        "values-changed",
    ),
    "a boolean becomes a map": Change(
        (BASE + only_if(".Values.expose", shows(v="1")), {"expose": False}),
        (BASE + only_if(".Values.expose.default", shows(v="1")), {"expose": {"default": False}}),
        {"expose": True},
        {"expose": {"default": True}},
        "values-changed",
    ),
    "text becomes YAML": Change(
        (runs(IMAGE + "resources: {{ .Values.limits | fromYaml | toJson }}"), {"limits": ""}),
        (runs(IMAGE + "resources: {{ .Values.limits | toJson }}"), {"limits": {}}),
        {"limits": "limits:\n  memory: 2Gi\n"},
        {"limits": {"limits": {"memory": "2Gi"}}},
        "values-changed",
    ),
    "an image is split": Change(
        (runs("image: {{ .Values.image.repository }}:1"), {"image": {"repository": "a.io/shop"}}),
        (
            runs("image: {{ .Values.image.registry }}/{{ .Values.image.repository }}:2"),
            {"image": {"registry": "a.io", "repository": "shop"}},
        ),
        {"image": {"repository": "mirror.test/acme/shop"}},
        {"image": {"registry": "mirror.test", "repository": "acme/shop"}},
        "values-changed",
    ),
    "each entry gains a level": Change(
        (runs(FLAGS % ("certs", "resolvers", ".email")), {"certs": {}}),
        (runs(FLAGS % ("certResolvers", "resolvers", ".acme.email")), {"certResolvers": {}}),
        {"certs": {"le": {"email": "ops@acme.test"}}},
        {"certResolvers": {"le": {"acme": {"email": "ops@acme.test"}}}},
    ),
    "a flag becomes a variable": Change(
        (runs(IMAGE + "args: [--loglevel, {{ .Values.verbosity }}]"), {"verbosity": "info"}),
        (runs(IMAGE + FROM_PARAMS) + PARAMS, {"params": {"port": "80"}}),
        {"verbosity": "warn"},
        {"params": {"log.level": "warn"}},
    ),
    "two keys trade places": Change(
        (
            shows("shop", host=".Values.route.host", to='"console"')
            + shows("shop-api", host=".Values.apiRoute.host", to='"api"'),
            {"route": {"host": "a"}, "apiRoute": {"host": "b"}},
        ),
        (
            shows("shop", host=".Values.route.host", to='"api"')
            + shows("shop-console", host=".Values.console.route.host", to='"console"'),
            {"route": {"host": "b"}, "console": {"route": {"host": "a"}}},
        ),
        {"route": {"host": "ui.test"}, "apiRoute": {"host": "s3.test"}},
        {"route": {"host": "s3.test"}, "console": {"route": {"host": "ui.test"}}},
    ),
    "a new mode hides the part": Change(
        (BASE + shows(v=".Values.single.size"), {"single": {"size": "1Gi"}}),
        (
            BASE + only_if('eq .Values.mode "Single"', shows(v=".Values.single.size")),
            {"mode": "Scalable", "single": {"size": "1Gi"}},
        ),
        {"single": {"size": "9Gi"}},
        {"single": {"size": "9Gi"}, "mode": "Single"},
    ),
    "replaced defaults come back": Change(
        (JOBS % OWN_JOBS, {"jobs": ["nodes", "pods"]}),
        (
            JOBS
            % (OWN_JOBS + "{{ range $n, $_ := .Values.builtinJobs }}\n    - {{ $n }}{{ end }}"),
            {"builtinJobs": {"nodes": {}, "pods": {}}},
        ),
        {"jobs": ["shop"]},
        {"jobs": ["shop"], "builtinJobs": None},
        "default-changed",
    ),
}
