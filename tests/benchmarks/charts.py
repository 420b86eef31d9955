"""Writes the benchmarks' charts into the working directory."""

import json

from tests.benchmarks.inputs import services
from tests.support import objects as o
from tests.support.cli import read, write
from tests.support.servers import chart

PARTS = [f"part{number}" for number in range(12)]
DEPLOYMENT = """---
apiVersion: apps/v1
kind: Deployment
metadata: {name: PART, labels: {app.kubernetes.io/version: "{{ .Chart.Version }}"}}
spec:
  replicas: {{ .Values.PART.REPLICAS }}
  selector: {matchLabels: {app: PART}}
  template:
    metadata: {labels: {app: PART}}
    spec:
      containers:
      - name: PART
        image: {{ .Values.PART.image }}:{{ .Chart.Version }}
        env:
        {{- range $name, $value := .Values.PART.settings }}
        - {name: {{ upper $name }}, value: {{ quote $value }} }
        {{- end }}
"""


def small():
    """A routine bump of a small chart: the less one plan costs, the more a fleet's size shows."""
    template = json.dumps(o.deployment(container={"image": "app:{{ .Chart.Version }}"}))
    return [chart(version, version, template) for version in ("1.0.0", "1.0.1")]


def of_services():
    objects = services(25, "{{ .Release.Name }}-")
    return chart("shop", "1.0.0", "\n---\n".join(map(json.dumps, objects)))


def upgrade(is_breaking):
    """Twelve servers and four CRDs. The breaking release renames a key that is set three times."""
    leaf = {"type": "string", "description": "What this field is for. " * 6}
    group = {"type": "object", "properties": {f"field{n}": leaf for n in range(20)}}
    spec = {"properties": {f"group{n}": group for n in range(16)}}
    new_key = "replicas" if is_breaking else "replicaCount"
    for side, version, key in (("old", "1.0.0", "replicaCount"), ("new", "1.0.1", new_key)):
        own = {key: 1, "image": "shop", "settings": {f"option{n}": "on" for n in range(20)}}
        text = "".join(DEPLOYMENT.replace("PART", part) for part in PARTS)
        chart(side, version, text.replace("REPLICAS", key), dict.fromkeys(PARTS, own))
        write(f"{side}/templates/services.yaml", [o.service(part, part) for part in PARTS])
        write(f"{side}/templates/crds.yaml", [o.crd(spec, kind=f"Widget{n}") for n in range(4)])
    write("values.yaml", {part: {"replicaCount": 3 + n} for n, part in enumerate(PARTS[:3])})


def history(count):
    """Releases of which the later half has another selector."""
    found = []
    for number in range(count):
        pods = o.changed(o.deployment("old" if number < count / 2 else "new"), metadata__name="web")
        found.append(chart(f"release{number}", f"1.{number}.0", [pods]))
    return found


def pad_index(path, count):
    """Adds that many charts like its own, and returns its size."""
    (index,) = read(path)
    own = index["entries"]["shop"]
    for name in (f"other{number}" for number in range(count)):
        index["entries"][name] = [{**entry, "name": name} for entry in own]
    write(path, index)
    return path.stat().st_size
