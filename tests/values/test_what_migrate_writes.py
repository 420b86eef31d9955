"""The version and the values, wherever they are written."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import MAILROOM, REPOSITORY, chart, commit, helm_repository, init
from tests.values.charts import CHANGES, SIDES, pair, refusing, shows

pytestmark = pytest.mark.needs("helm")
BUMP = ("migrate", "--application=app.yaml", "--to=2.0.0")
OLD = "# Ours.\nother: &o 1\n# Three for the peak.\nreplicaCount: 3  # ask first\nlast: *o\n"
NEW = (
    "# Ours.\nother: &o 1\nserver:\n  # Three for the peak.\n  replicas: 3  # ask first\nlast: *o\n"
)


@pytest.fixture
def url(cli, tmp_path_factory):
    """2.0.0 moves `replicaCount` to `server.replicas`, and 3.0.0 refuses the old key too."""
    folder, moved = tmp_path_factory.mktemp("charts"), shows(v=".Values.server.replicas")
    chart(folder / "1", "1.0.0", shows(v=".Values.replicaCount"), {"replicaCount": 1})
    chart(folder / "2", "2.0.0", moved, {"server": {"replicas": 1}})
    chart(folder / "3", "3.0.0", refusing("replicaCount") + moved, {"server": {"replicas": 1}})
    init()
    with helm_repository(folder / "served", *(folder / name for name in "123")) as server:
        yield server.url


def source(url, version="1.0.0", **helm):
    return {"repoURL": url, "chart": "shop", "targetRevision": version, "helm": helm}


def with_files(url, *names, name="app", version="1.0.0"):
    own = source(url, version, valueFiles=[f"$own/{file}" for file in names])
    return o.application(name, sources=[own, {"repoURL": REPOSITORY, "ref": "own"}])


def text(name):
    return Path(name).read_bytes().decode()


def indented(lines, width):
    return "".join(" " * width + line for line in lines.splitlines(keepends=True))


def test_the_version_and_every_file_that_sets_the_key(cli, url):
    write("app.yaml", with_files(url, "a.yaml", "b.yaml"))
    write("a.yaml", OLD.replace("\n", "\r\n"))
    write("b.yaml", "{replicaCount: 5}\n")
    commit()
    assert "+server:" in cli.run(*BUMP, "--dry-run").stdout
    assert shell("git", "status", "--porcelain") == ""
    said = cli.run(*BUMP).stdout
    assert read("app.yaml") == [with_files(url, "a.yaml", "b.yaml", version="2.0.0")]
    assert (text("a.yaml"), text("b.yaml")) == (
        NEW.replace("\n", "\r\n"),
        "{server: {replicas: 5}}\n",
    )
    verdict, command = said.splitlines()[-2:]
    assert verdict == "app 1.0.0 → 2.0.0: safe"
    assert "1.0.0 → 2.0.0: safe" in cli.run(*command.split()[2:]).stdout
    assert cli.run(*BUMP).stdout.startswith("Nothing to change.")


@pytest.mark.parametrize("key", ["values: |", "valuesObject:"])
def test_inline_values(cli, url, key):
    write("app.yaml", [o.account(), o.application(source=source(url))])
    head = text("app.yaml").replace("helm: {}", f"helm:\n      {key}")
    write("app.yaml", head + indented(OLD, 8))
    cli.run(*BUMP)
    assert text("app.yaml") == head.replace("1.0.0", "2.0.0") + indented(NEW, 8)


def test_a_parameter_is_renamed_and_a_flag_is_listed(cli, url):
    def app(version, name):
        return o.application(source=source(url, version, parameters=[{"name": name, "value": "3"}]))

    write("app.yaml", app("1.0.0", "replicaCount"))
    said = cli.run(*BUMP, "--set=replicaCount=4", "--dry-run").stderr
    assert "replicaCount was not written: it is set in --set" in said and "Left for you" in said
    cli.run(*BUMP)
    assert read("app.yaml") == [app("2.0.0", "server.replicas")]


@pytest.mark.parametrize("version", ["2.0.0", "3.0.0"])
def test_a_file_that_an_application_on_the_old_version_reads(cli, url, version):
    write("app.yaml", with_files(url, "a.yaml"))
    write("other.yaml", with_files(url, "a.yaml", name="other"))
    write("a.yaml", OLD)
    commit()
    said = cli.run(*BUMP[:2], f"--to={version}").stdout
    assert text("a.yaml") == OLD and "since other reads a.yaml too" in said
    inline = read("app.yaml")[0]["spec"]["sources"][0]["helm"]["valuesObject"]
    assert inline == {"server": {"replicas": 3}} | ({"replicaCount": None} if version > "3" else {})
    assert not cli.json(*BUMP[1:2], f"--to={version}", "--base=HEAD").alarms


def application_set(url, revision, **helm):
    elements = [{"name": name, "version": "1.0.0"} for name in ("dev", "prod")]
    template = o.application("{{name}}", source=source(url, revision, **helm))
    spec = {"generators": [{"list": {"elements": elements}}], "template": template}
    return o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)


def test_the_template_of_an_application_set(cli, url):
    write("app.yaml", application_set(url, "1.0.0", valuesObject={"replicaCount": 3}))
    assert "would also change prod" in cli.error(*BUMP, "--app=dev")
    assert "prod (app.yaml) is migrated too" in cli.run(*BUMP, "--app=dev", "--also=prod").stdout
    moved = {"server": {"replicas": 3}}
    assert read("app.yaml") == [application_set(url, "2.0.0", valuesObject=moved)]


def test_one_element_leaves_the_values_of_the_template(cli, url):
    before = application_set(url, "{{version}}", valuesObject={"replicaCount": 3})
    write("app.yaml", before)
    assert "dev reads helm.valuesObject too" in cli.run(*BUMP, "--app=prod").stdout
    bumped = o.changed(before, spec__generators__0__list__elements__1__version="2.0.0")
    assert read("app.yaml") == [bumped]


def test_an_umbrella_chart_and_its_lock(cli, url):
    needs = [{"name": "shop", "version": "1.0.0", "repository": url, "alias": "web"}]
    chart("all", "0.1.0", "", f"web:\n{indented(OLD, 2)}", name="all", dependencies=needs)
    shell("helm", "repo", "add", "shop", url)
    shell("helm", "dependency", "update", "all")
    Path("all/charts/shop-1.0.0.tgz").unlink()
    write("app.yaml", o.application(source=o.folder_source("all")))
    commit()
    assert ": safe" in cli.run(*BUMP).stdout
    assert text("all/values.yaml") == f"web:\n{indented(NEW, 2)}"
    shell("helm", "dependency", "build", "all")
    assert [path.name for path in Path("all/charts").iterdir()] == ["shop-2.0.0.tgz"]


@pytest.mark.needs("kustomize")
@pytest.mark.parametrize("version", ["2.0.0", "3.0.0"])
def test_a_kustomization(cli, url, version):
    def charts(version, values):
        entry = {"name": "shop", "repo": url, "version": version, "valuesInline": values}
        return {"helmCharts": [entry]}

    write("own/kustomization.yaml", charts("1.0.0", {"replicaCount": 3}))
    write("app.yaml", o.application(source=o.folder_source("own")))
    commit()
    assert ": safe" in cli.run(*BUMP[:2], f"--to={version}").stdout
    assert read("own/kustomization.yaml") == [charts(version, {"server": {"replicas": 3}})]


@pytest.mark.parametrize(("version", "code"), [("2.0.0", 0), ("3.0.0", 2)])
def test_the_comment_on_a_bump_has_the_diff_and_a_command_that_works(cli, url, version, code):
    write("app.yaml", with_files(url, "a.yaml"))
    write("a.yaml", OLD)
    commit()
    shell("git", "switch", "--quiet", "--create", "renovate")
    write("app.yaml", with_files(url, "a.yaml", version=version))
    commit()
    comment = cli.run("pr", "--base=main", code=code).stdout
    assert "```diff\n- replicaCount: 3\n+ server.replicas: 3\n```" in comment
    (command,) = (line.split() for line in comment.splitlines() if "planner migrate --" in line)
    cli.run(*command[1:])
    assert text("a.yaml") == NEW
    commit()
    assert cli.json("--base=main", verb="pr")["verdict"] == "safe"


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        ("renamed", "a: 1\nreplicaCount: 3 # why\nz: 1", "a: 1\nreplicas: 3 # why\nz: 1"),
        (
            "a block with a switch",
            "extras:\n    a: 1\n# The bird.\ncanary:\n    enabled: true\n"
            "    # Its host.\n    host: b\n",
            "extras:\n    a: 1\n    # The bird.\n    canary:\n        enabled: true\n"
            "        # Its host.\n        host: b\n",
        ),
        (
            "a list becomes a map",
            "queues:\n  # First.\n  - name: mail # ours\n    size: 5 # small\n",
            "queues:\n  # First.\n  mail: # ours\n    size: 5 # small\n",
        ),
        (
            "a list of one becomes a value",
            "# Ours.\nhosts: [shop.test]  # public\n",
            "# Ours.\nhostname: shop.test  # public\n",
        ),
        (
            "a namesake that sets another object",
            "server:\n  # Quiet.\n  logLevel: warn\nlogging: {a: 1}\n",
            "# Quiet.\nlogging: {a: 1, server: warn}\n",
        ),
    ],
)
def test_comments_travel_with_their_keys(cli, change, before, after):
    pair(*CHANGES[change][:2], before)
    cli.run("migrate", *SIDES)
    assert text("values.yaml") == after


def test_the_next_command_has_the_old_values_for_the_old_chart(cli):
    init()
    pair(*CHANGES["renamed"][:3])
    assert "Next: git add values.yaml" in cli.run("migrate", *SIDES).stdout
    write("values.yaml", CHANGES["renamed"].values)
    commit()
    command = cli.run("migrate", *SIDES).stdout.splitlines()[-1].split()
    assert cli.json(*command[3:], verb=command[2])["changes"] == []


def test_with_paths_the_charts_own_values_stay(cli, url):
    for side, version in (("old", "1.0.0"), ("new", "2.0.0")):
        needs = [{"name": "shop", "version": version, "repository": url}]
        chart(side, "0.1.0", "", {"shop": {"replicaCount": 3}}, name="all", dependencies=needs)
    said = " ".join(cli.run("migrate", *SIDES[:2]).stdout.split())
    assert said.startswith("Nothing to change.") and "there is no --application" in said


def test_no_apply_is_printed_that_would_read_the_migrated_values_as_the_old(cli):
    words = (f"--source={MAILROOM}", "--from=1.0.0", "--to=2.0.0")
    for given, verb in (([f"--values={MAILROOM}/values.yaml"], "migrate"), ([], "apply")):
        commands = cli.json(*words, *given).commands
        assert [line.split()[1] for line in commands if line.startswith("planner")] == [verb]
