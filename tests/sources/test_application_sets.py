import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import commit, init

LIST = {"list": {"elements": [{"env": "dev", "size": "s"}, {"env": "prod", "size": "s"}]}}
FOLDERS = {
    "git": {
        "repoURL": o.REPOSITORY,
        "revision": "HEAD",
        "directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": True}],
    }
}
FILES = {
    "git": {"repoURL": o.REPOSITORY, "revision": "HEAD", "files": [{"path": "envs/*/config.json"}]}
}
CLUSTERS = {"clusters": {"selector": {"matchLabels": {"tier": "gold"}}}}
LARGER = {"list": {"elements": [{"env": "prod", "size": "l"}, {"env": "none", "size": "x"}]}}


@pytest.fixture
def repository(cli):
    init()
    for name in ("shop", "blog", "old"):
        write(f"apps/{name}/all.yaml", [o.config_map(name)])
    write("envs/dev/config.json", '{"team": {"name": "Red_Team"}}')
    gold = o.changed(
        o.secret(name="east", server="https://east.example.com"), metadata__labels={"tier": "gold"}
    )
    write(
        "clusters.yaml",
        [
            {**gold, "stringData": {"name": "east", "server": "https://east.example.com"}},
            {"name": "west", "server": "https://west.example.com"},
        ],
    )
    commit()


def application_set(generator, name, go, **more):
    template = {
        "metadata": {"name": name},
        "spec": o.application(source=o.folder_source("apps/shop"))["spec"],
    }
    spec = {"goTemplate": go, "generators": [generator], "template": template, **more}
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))
    return ("--application=set.yaml", "--to=HEAD", "--clusters=clusters.yaml")


@pytest.mark.needs("helm")
@pytest.mark.parametrize("go", [False, True])
@pytest.mark.parametrize(
    ("generator", "legacy", "modern", "names"),
    [
        (LIST, "{{ env }}", "{{ .env | upper | lower }}", "dev and prod"),
        (
            FOLDERS,
            "{{path[0]}}-{{path.basename}}",
            "{{index .path.segments 0}}-{{.path.basename}}",
            "apps-blog and apps-shop",
        ),
        (
            FILES,
            "{{path.basename}}-{{team.name}}",
            "{{.path.basename}}-{{.team.name}}",
            "dev-Red_Team",
        ),
        (
            CLUSTERS,
            "{{name}}-{{metadata.labels.tier}}",
            "{{.name}}-{{.metadata.labels.tier}}",
            "east-gold",
        ),
        ({"clusters": {}}, "{{name}}", "{{normalize .name}}", "east, west and in-cluster"),
        (
            {"matrix": {"generators": [LIST, CLUSTERS]}},
            "{{env}}-{{name}}",
            "{{.env}}-{{.name}}",
            "dev-east and prod-east",
        ),
        (
            {"merge": {"mergeKeys": ["env"], "generators": [LIST, LARGER]}},
            "{{env}}-{{size}}",
            "{{.env}}-{{.size}}",
            "dev-s and prod-l",
        ),
        ({**LIST, "selector": {"matchLabels": {"env": "dev"}}}, "{{env}}", "{{.env}}", "dev"),
    ],
)
def test_generators(cli, repository, generator, legacy, modern, names, go):
    words = application_set(generator, modern if go else legacy, go)
    assert cli.error("plan", *words, "--app=none").endswith(f"It has: {names}\n")


@pytest.mark.needs("helm")
def test_a_template_patch_and_a_strict_key(cli, repository):
    patch = '{{ if eq .env "prod" }}spec: {source: {path: apps/blog}}{{ end }}'
    words = application_set(LIST, "{{ .env }}", True, templatePatch=patch)
    assert cli.json(*words, "--app=prod")["waves"][0]["resources"] == ["/ConfigMap/demo/blog"]
    assert cli.json(*words, "--app=dev")["waves"][0]["resources"] == ["/ConfigMap/demo/shop"]
    strict = application_set(LIST, "{{ .absent }}", True, goTemplateOptions=["missingkey=error"])
    assert "a key that a generator does not give" in cli.error("plan", *strict)


def test_what_cannot_be_expanded_is_named(cli, repository):
    assert "`pullRequest` generator" in cli.error(
        "plan", *application_set({"pullRequest": {}}, "a", False)
    )
    assert "give --clusters" in cli.error("plan", *application_set(CLUSTERS, "a", False)[:2])
