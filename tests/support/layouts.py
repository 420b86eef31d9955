"""Small repositories, each laid out as some public one is."""

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import REPOSITORY, chart

_FROM_FOLDERS = """{{- range $name, $on := .Values.applications }}{{ if $on }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ $name }}, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: {{ $name }}}
  syncPolicy: {automated: {prune: true}}
  source:
    repoURL: REPOSITORY
    targetRevision: HEAD
    path: applications/{{ $name }}
    helm: {valueFiles: ["values-{{ $.Values.name }}.yaml"]}
{{- end }}{{ end }}
""".replace("REPOSITORY", REPOSITORY)
_FROM_A_LIST = """{{- range .Values.applications }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ .name }}, namespace: argocd}
spec:
  project: default
  destination: {name: {{ $.Values.cluster }}, namespace: {{ .name }}}
  syncPolicy: {automated: {prune: true}}
  source:
    repoURL: {{ .repository }}
    chart: {{ .name }}
    targetRevision: {{ .version }}
    helm:
      values: |
        {{- toYaml .values | nindent 8 }}
{{- end }}
"""
SIZED = """apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {size: "{{ .Values.size }}"}
"""


def root_for_each_environment(*environments):
    """One chart makes an Application of each folder. Its defaults name no environment."""
    chart("environments", "1.0.0", _FROM_FOLDERS, {"applications": {"shop": True}}, name="root")
    chart("applications/shop", "1.0.0", SIZED, {"size": 1})
    for name in environments:
        add_environment(name)


def add_environment(name):
    write(f"environments/values-{name}.yaml", {"name": name})
    write(f"applications/shop/values-{name}.yaml", {"size": 2})


def root_with_a_list(url, name, values, **versions):
    """Each cluster's values file has the versions and the values of its Applications."""
    chart("root", "1.0.0", _FROM_A_LIST, name="root")
    for cluster, version in versions.items():
        own = {"name": name, "repository": url, "version": version, "values": values}
        write(f"root/values-{cluster}.yaml", {"cluster": cluster, "applications": [own]})


def set_of_folders(url=REPOSITORY, **source):
    """One ApplicationSet makes an Application of each folder in apps/."""
    own = {**o.folder_source("{{path}}"), "repoURL": url, **source}
    template = {
        "metadata": {"name": "{{path.basename}}"},
        "spec": o.application(source=own)["spec"],
    }
    generator = {"git": {"repoURL": url, "revision": "HEAD", "directories": [{"path": "apps/*"}]}}
    spec = {"generators": [generator], "template": template}
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))
