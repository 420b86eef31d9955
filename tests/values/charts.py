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
SERVICE = (
    "---\napiVersion: v1\nkind: Service\nmetadata: {name: shop}\nspec:\n  ports: [{port: 80}]\n"
)
SPEC = "{{- with .Values.service.spec }}{{ toYaml . | nindent 2 }}{{ end }}\n"
FILE = "---\napiVersion: v1\nkind: %s\nmetadata: {name: shop}\n%s:\n  %s: |\n"
IN_YAML, IN_SECRET = (
    FILE % ("ConfigMap", "data", "shop.yaml"),
    FILE % ("Secret", "stringData", "shop.yaml"),
)
IN_INI = FILE % ("ConfigMap", "data", "shop.ini")
OLD_STORE = (
    "    store:\n      address: {{ .Values.db.host }}:{{ .Values.db.port }}\n"
    "      name: {{ .Values.db.database }}\n"
)
NEW_STORE = "    store:{{ toYaml .Values.config.store | nindent 6 }}\n"
EACH_AGENT = (
    "{{ range $n, $a := .Values.agents }}\n" + shows("{{ $n }}", size="$a.size") + "{{ end }}"
)
READS_AGENT = shows(
    "scraper", size="(index .Values.agents .Values.scrape.agent).size", every=".Values.scrape.every"
)

CHANGES = {
    "an image's name is not taken for its registry": Change(
        (runs("image: {{ .Values.image }}:{{ .Values.tag }}"), {"image": "shop/shop", "tag": "1"}),
        (
            runs(
                "image: {{ .Values.image.registry }}/{{ .Values.image.repository }}"
                ":{{ .Values.image.tag }}"
            ),
            {"image": {"registry": "docker.io", "repository": "shop/shop", "tag": "2"}},
        ),
        {"image": "acme/shop", "tag": "1.2-acme"},
        {"image": {"repository": "acme/shop", "tag": "1.2-acme"}},
        "values-changed",
    ),
    "a text is split": Change(
        (shows(v=".Values.endpoint"), {"endpoint": "a:1"}),
        (
            shows(v='printf "%s:%v" .Values.to.host .Values.to.port'),
            {"to": {"host": "a", "port": 1}},
        ),
        {"endpoint": "db.test:5432"},
        {"to": {"host": "db.test", "port": 5432}},
    ),
    "parts are joined, in a config file that is now passed on": Change(
        (IN_YAML + OLD_STORE, {"db": {"host": "a", "port": 1, "database": "a"}}),
        (IN_YAML + NEW_STORE, {"config": {"store": {"pool": 4}}}),
        {"db": {"host": "db.test", "port": 5432, "database": "orders"}},
        {"config": {"store": {"address": "db.test:5432", "name": "orders"}}},
    ),
    "a field of a config file in a Secret": Change(
        (IN_SECRET + "    a: {user: {{ .Values.reader }} }\n    b: {user: b}\n", {"reader": "a"}),
        (
            IN_SECRET
            + "    a: {user: {{ .Values.one }} }\n    b: {user: {{ .Values.readerB }} }\n",
            {"one": "a", "readerB": "b"},
        ),
        {"reader": "alice"},
        {"one": "alice"},
    ),
    "a setting of one section of an INI file": Change(
        (
            IN_INI + "    [web]\n    port = {{ .Values.port }}\n    [db]\n    port = 5\n",
            {"port": 80},
        ),
        (
            IN_INI
            + "    [web]\n    port = {{ .Values.listen }}\n"
            + "    [db]\n    port = {{ .Values.db.port }}\n",
            {"listen": 80, "db": {"port": 5}},
        ),
        {"port": 8080},
        {"listen": 8080},
    ),
    "values become the fields of one item": Change(
        (shows(a=".Values.domain", b=".Values.subdomain"), {"domain": "a", "subdomain": "b"}),
        (
            BASE
            + "{{ range .Values.cookies }}\n"
            + shows(a=".domain", b=".subdomain")
            + "{{ end }}",
            {"cookies": []},
        ),
        {"domain": "shop.test", "subdomain": "auth"},
        {"cookies": [{"domain": "shop.test", "subdomain": "auth"}]},
    ),
    "a switch moves behind a new switch": Change(
        (
            BASE + only_if(".Values.old.monitor.enabled", shows(v="1")),
            {"old": {"monitor": {"enabled": False}}},
        ),
        (
            BASE + only_if("and .Values.stats.enabled .Values.stats.monitor.enabled", shows(v="1")),
            {"stats": {"enabled": False, "monitor": {"enabled": False}}},
        ),
        {"old": {"monitor": {"enabled": True}}},
        {"stats": {"monitor": {"enabled": True}, "enabled": True}},
    ),
    "a value for two objects becomes a global one": Change(
        (shows("a", v=".Values.zone") + shows("b", v=".Values.zone"), {"zone": ""}),
        (
            shows("a", v="or .Values.a.zone .Values.global.zone")
            + shows("b", v="or .Values.b.zone .Values.global.zone"),
            {name: {"zone": ""} for name in ("a", "b", "global")},
        ),
        {"zone": "east"},
        {"global": {"zone": "east"}},
    ),
    "a copy of a default moves with the rest": Change(
        (shows(a=".Values.size", b=".Values.zone"), {"size": "1Gi", "zone": "east"}),
        (
            shows(a=".Values.main.size", b=".Values.main.zone"),
            {"main": {"size": "1Gi", "zone": "east"}},
        ),
        {"size": "9Gi", "zone": "east"},
        {"main": {"size": "9Gi", "zone": "east"}},
    ),
    "a text becomes YAML under a key with no default": Change(
        (IN_YAML + "{{ .Values.config | indent 4 }}\n", {"config": ""}),
        (IN_YAML + "{{ toYaml .Values.config | indent 4 }}\n", {"config": None}),
        {"config": "core:\n  source: usb\n"},
        {"config": {"core": {"source": "usb"}}},
        "values-changed",
    ),
    "a script is written out in its container": Change(
        (
            FILE % ("ConfigMap", "data", "start.sh")
            + "    set -e\n    {{ .Values.extra }}\n"
            + runs(IMAGE + "args: [/bin/start.sh]"),
            {"extra": ""},
        ),
        (
            runs(IMAGE + 'args: [-c, {{ print "set -e\\n" .Values.start.extra | quote }}]'),
            {"start": {"extra": ""}},
        ),
        {"extra": "echo ready\n"},
        {"start": {"extra": "echo ready\n"}},
    ),
    "flags of the user's own, under a key that only the templates have": Change(
        (runs(IMAGE + "args: {{ toJson .Values.web.flags }}"), {"web": {}}),
        (runs(IMAGE + "args: {{ toJson .Values.web.more.flags }}"), {"web": {"more": {}}}),
        {"web": {"flags": ["--level=debug", "--fast"]}},
        {"web": {"more": {"flags": ["--level=debug", "--fast"]}}},
    ),
    "a word becomes a boolean": Change(
        (BASE + only_if('eq .Values.cache "on"', shows(v="1")), {"cache": "off"}),
        (BASE + only_if(".Values.caching.enabled", shows(v="1")), {"caching": {"enabled": False}}),
        {"cache": "on"},
        {"caching": {"enabled": True}},
    ),
    "a text becomes a list": Change(
        (shows(v=".Values.zones"), {"zones": "a"}),
        (shows(v='join "," (uniq .Values.zones)'), {"zones": ["a"]}),
        {"zones": "east,west"},
        {"zones": ["east", "west"]},
        "values-changed",
    ),
    "a list of texts becomes a list of maps": Change(
        (
            BASE + "{{ range .Values.hosts }}\n" + shows("{{ . }}", v="1") + "{{ end }}",
            {"hosts": []},
        ),
        (
            BASE + "{{ range .Values.hosts }}\n" + shows("{{ .host }}", v="1") + "{{ end }}",
            {"hosts": []},
        ),
        {"hosts": ["east", "west"]},
        {"hosts": [{"host": "east"}, {"host": "west"}]},
        "values-changed",
    ),
    "a field of Kubernetes is now passed on": Change(
        (
            SERVICE + "  sessionAffinity: {{ .Values.service.sticky }}\n",
            {"service": {"sticky": "None"}},
        ),
        (SERVICE + SPEC, {"service": {"spec": {}}}),
        {"service": {"sticky": "ClientIP"}},
        {"service": {"spec": {"sessionAffinity": "ClientIP"}}},
    ),
    "a feature is behind a new switch": Change(
        (BASE + only_if(".Values.stats.monitor", shows(v="1")), {"stats": {"monitor": False}}),
        (
            BASE + only_if("and .Values.stats.enabled .Values.stats.monitor", shows(v="1")),
            {"stats": {"enabled": False, "monitor": False}},
        ),
        {"stats": {"monitor": True}},
        {"stats": {"monitor": True, "enabled": True}},
    ),
    "a value moves behind a new switch": Change(
        (BASE + shows(v=".Values.motd"), {"motd": "a"}),
        (
            BASE + only_if(".Values.ui.enabled", shows(v=".Values.ui.motd")),
            {"ui": {"enabled": False, "motd": "a"}},
        ),
        {"motd": "hello"},
        {"ui": {"motd": "hello", "enabled": True}},
    ),
    "one switch becomes two": Change(
        (BASE + only_if(".Values.setup", shows("a", v="1") + shows("b", v="1")), {"setup": True}),
        (
            BASE
            + only_if(".Values.a.setup", shows("a", v="1"))
            + only_if(".Values.b.setup", shows("b", v="1")),
            {"a": {"setup": True}, "b": {"setup": True}},
        ),
        {"setup": False},
        {"a": {"setup": False}, "b": {"setup": False}},
    ),
    "a block becomes an entry of a map, and a default that named it is gone": Change(
        (
            shows("east", size=".Values.east.size")
            + shows(
                "scraper",
                size="(index .Values .Values.scrape.agent).size",
                every=".Values.scrape.every",
            ),
            {"east": {"size": "1Gi"}, "scrape": {"agent": "east", "every": "1m"}},
        ),
        (
            EACH_AGENT + only_if(".Values.scrape.agent", READS_AGENT),
            {"agents": {}, "scrape": {"agent": "", "every": "1m"}},
        ),
        {"east": {"size": "8Gi"}, "scrape": {"every": "5m"}},
        {"agents": {"east": {"size": "8Gi"}}, "scrape": {"every": "5m", "agent": "east"}},
    ),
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
