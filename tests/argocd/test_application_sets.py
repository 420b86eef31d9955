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
    assert 'does not give the key "absent"' in cli.error("plan", *strict)


def test_what_cannot_be_expanded_is_named(cli, repository):
    assert "`pullRequest` generator" in cli.error(
        "plan", *application_set({"pullRequest": {}}, "a", False)
    )
    assert "give --clusters" in cli.error("plan", *application_set(CLUSTERS, "a", False)[:2])


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("{{ .absent.below }}", "<no value>"),
        ('{{ index .metadata.labels "absent" }}x', "x"),
        ('{{ "Feat/A_long name" | slugify 11 }}', "feat-a-long"),
        ('{{ slugify 9 false "Feat/A_long name" }}', "feat-a-lo"),
        ('{{ (fromYaml "a: b").a }}{{ "[c]" | fromYamlArray | first }}', "bc"),
        ("{{ .name | normalize | upper }}", "EAST"),
    ],
)
def test_go_templates_have_argo_cds_functions(cli, repository, template, name):
    words = application_set(CLUSTERS, template, True)
    assert cli.error("plan", *words, "--app=none").endswith(f"It has: {name}\n")


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("generator", "template", "said"),
    [
        (LIST, '{{ required "it" .env }}', "`required`, which Argo CD does not have"),
        (LIST, "{{ fromYaml .env }}", "not given a YAML map"),
        (LIST, "{{ fromYamlArray .env }}", "not given a YAML list"),
        ({"matrix": {"generators": [LIST]}}, "a", "exactly two generators"),
        ({"merge": {"generators": [LIST, LARGER]}}, "a", "needs `mergeKeys`"),
        ({"merge": {"mergeKeys": ["size"], "generators": [LIST, LARGER]}}, "a", "repeats a merge"),
    ],
)
def test_what_argo_cd_refuses_is_refused(cli, repository, generator, template, said):
    assert said in cli.error("plan", *application_set(generator, template, True))


def test_a_file_gives_a_row_for_each_item_and_numbers_print_as_in_go(cli, repository):
    write("envs/dev/config.json", '[{"size": 3}, {"size": 2000000}]')
    write("envs/none/config.json", "[]")
    commit()
    words = application_set(FILES, "a{{size}}", False)
    assert cli.error("plan", *words, "--app=none").endswith("It has: a3 and a2e+06\n")


def test_the_local_cluster_has_no_labels_to_select(cli, repository):
    secrets = {"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}}
    words = application_set({"clusters": {"selector": secrets}}, "{{name}}", False)
    assert cli.error("plan", *words, "--app=none").endswith("It has: east and west\n")
