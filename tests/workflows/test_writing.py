"""An edit for one Application leaves all others as they were, however they share a file."""

import json
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import REPOSITORY, chart, commit, helm_repository, init
from tests.values.charts import shows

pytestmark = pytest.mark.needs("helm", "kustomize")
STAGING = ("--application=apps/staging.yaml", "--to=2.0.0")
SOPS = 'sops:\n  lastmodified: "2026-01-01T00:00:00Z"\n  mac: ENC[AES256_GCM,data:a,type:str]\n'
NEEDS_A_PATCH = [o.secret(), o.hook(o.job(container=o.reads("creds")))]


@pytest.fixture
def url(cli, tmp_path_factory):
    """2.0.0 moves `level` and `token` below `server`."""
    folder, defaults = tmp_path_factory.mktemp("charts"), {"level": "info", "token": ""}
    chart(folder / "1", "1.0.0", shows(a=".Values.level", b=".Values.token"), defaults)
    moved = shows(a=".Values.server.level", b=".Values.server.token")
    chart(folder / "2", "2.0.0", moved, {"server": defaults})
    init()
    with helm_repository(folder / "served", folder / "1", folder / "2") as server:
        yield server.url


def pinned(url, name, *files, **helm):
    helm["valueFiles"] = [f"$own/{file}" for file in files]
    source = {"repoURL": url, "chart": "shop", "targetRevision": "1.0.0", "helm": helm}
    return o.application(name, sources=[source, {"repoURL": REPOSITORY, "ref": "own"}])


def changed_files():
    return {line[3:] for line in shell("git", "status", "--porcelain").splitlines()}


def said(result):
    return " ".join(result.output.split())


def inline_values(file):
    return read(file)[0]["spec"]["sources"][0]["helm"].get("valuesObject")


def test_a_namesake_is_another_application(cli, url):
    write("common.yaml", "level: debug\n")
    for home in ("staging", "prod"):
        write(f"apps/{home}.yaml", pinned(url, "shop", "common.yaml"))
    commit()
    assert "shop@prod reads common.yaml too" in said(cli.run("migrate", *STAGING))
    assert changed_files() == {"apps/staging.yaml"}
    assert inline_values("apps/staging.yaml") == {"server": {"level": "debug"}}


def test_the_new_key_goes_into_its_own_file_and_a_link_counts_as_its_target(cli, url):
    write("common.yaml", "level: debug\n")
    write("staging.yaml", "# Staging.\ntoken: a\n")
    Path("prod.yaml").symlink_to("common.yaml")
    write("apps/staging.yaml", pinned(url, "staging", "common.yaml", "staging.yaml"))
    write("apps/prod.yaml", pinned(url, "prod", "prod.yaml"))
    commit()
    assert ": safe" in cli.run("migrate", *STAGING).stdout
    assert changed_files() == {"apps/staging.yaml", "staging.yaml"}
    assert read("staging.yaml") == [{"server": {"level": "debug", "token": "a"}}]
    assert cli.run("migrate", *STAGING).stdout.startswith("Nothing to change")


def test_a_shared_file_is_edited_if_no_other_render_changes(cli, url):
    write("common.yaml", "level: debug\n")
    write("apps/staging.yaml", pinned(url, "staging", "common.yaml"))
    write("apps/prod.yaml", pinned(url, "prod", "common.yaml", valuesObject={"level": "warn"}))
    commit()
    cli.run("migrate", *STAGING)
    assert read("common.yaml") == [{"server": {"level": "debug"}}]


@pytest.fixture
def umbrella(url):
    needs = [{"name": "shop", "version": "1.0.0", "repository": url}]
    chart("all", "0.1.0", "", "shop:\n  level: warn\n", name="all", dependencies=needs)
    for name, level in (("staging", "debug"), ("live", "error")):
        write(f"all/values-{name}.yaml", f"shop:\n  level: {level}\n")
        source = o.folder_source("all", helm={"valueFiles": [f"values-{name}.yaml"]})
        write(f"apps/{name}.yaml", o.application(name, source=source))
    commit()


def test_a_version_that_others_share_stops_it_and_names_them(cli, umbrella):
    error = cli.error("migrate", *STAGING)
    assert "all/Chart.yaml would also change live" in error and "--also live" in error
    assert changed_files() == set()


@pytest.mark.parametrize("name", ["live", "*"])
def test_with_also_they_are_migrated_together(cli, umbrella, name):
    assert "live (apps/live.yaml) is migrated too" in said(
        cli.run("migrate", *STAGING, f"--also={name}")
    )
    for file, level in (("", "warn"), ("-staging", "debug"), ("-live", "error")):
        assert read(f"all/values{file}.yaml") == [{"shop": {"server": {"level": level}}}]
    assert "no other Application" in cli.error("migrate", *STAGING, "--also=lve")


def test_a_glob_takes_only_those_that_share_a_file_and_the_version(cli, url):
    write("common.yaml", "level: debug\n")
    for name in ("staging", "prod", "ahead"):
        write(f"apps/{name}.yaml", pinned(url, name, *["common.yaml"] * (name != "ahead")))
    commit()
    assert "prod (apps/prod.yaml) is migrated too, from 1.0.0 to 2.0.0" in said(
        cli.run("migrate", *STAGING, "--also=*")
    )
    assert changed_files() == {"apps/staging.yaml", "apps/prod.yaml", "common.yaml"}


@pytest.mark.parametrize(
    ("ref", "is_left"),
    [
        ({"targetRevision": "release"}, True),
        ({"repoURL": "https://mirror.example.com/deploy.git"}, True),
        ({"targetRevision": "v1.0.0"}, False),
    ],
)
def test_a_file_stays_that_another_reads_from_a_branch_or_a_mirror(cli, url, ref, is_left):
    write("common.yaml", "level: debug\n")
    write("apps/staging.yaml", pinned(url, "staging", "common.yaml"))
    other = pinned(url, "prod", "common.yaml")
    other["spec"]["sources"][1] |= ref
    write("apps/prod.yaml", other)
    commit()
    report = said(cli.run("migrate", *STAGING))
    assert ("prod reads common.yaml too" in report, ": safe" in report) == (is_left, True)
    assert ("common.yaml" not in changed_files()) == is_left


def test_a_branch_that_gets_the_version_gets_the_values_with_it(cli, umbrella):
    write(
        "apps/live.yaml", o.changed(read("apps/live.yaml")[0], spec__source__targetRevision="live")
    )
    commit()
    assert "reaches the branch live" in said(cli.run("migrate", *STAGING))
    assert changed_files() == {"all/Chart.yaml", "all/values.yaml", "all/values-staging.yaml"}


@pytest.mark.parametrize("reader", ["root", "plugin"])
@pytest.mark.parametrize("named", ["common.yaml", "uncommon.yaml"])
def test_a_file_stays_that_something_unreadable_mentions(cli, url, reader, named):
    write("common.yaml", "level: debug\n")
    write("apps/staging.yaml", pinned(url, "staging", "common.yaml"))
    if reader == "root":
        child = json.dumps(pinned(url, "prod", named))
        chart("root", "1.0.0", '{{ required "no env" .Values.env }}\n' + child, name="root")
    else:
        plugin = {"name": "own", "env": [{"name": "ARGS", "value": f"-f ../{named}"}]}
        write("apps/prod.yaml", o.application("prod", source=o.folder_source("p", plugin=plugin)))
    commit()
    assert ": safe" in cli.run("migrate", *STAGING).stdout
    assert ("common.yaml" in changed_files()) == (named != "common.yaml")


def test_the_version_in_a_git_generators_file(cli, url):
    template = pinned(url, "{{env}}", "envs/{{env}}/values.yaml")
    template = o.changed(template, spec__sources__0__targetRevision="{{version}}")
    files = {"repoURL": REPOSITORY, "revision": "HEAD", "files": [{"path": "envs/*/config.yaml"}]}
    spec = {"generators": [{"git": files}], "template": template}
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))
    for env in ("a", "b"):
        write(f"envs/{env}/config.yaml", f"env: {env}\nother: 1.0.0\nversion: 1.0.0\n")
        write(f"envs/{env}/values.yaml", "level: debug\n")
    commit()
    assert ": safe" in cli.run("migrate", "--application=set.yaml", "--app=b", "--to=2.0.0").stdout
    assert changed_files() == {"envs/b/config.yaml", "envs/b/values.yaml"}
    assert Path("envs/b/config.yaml").read_text() == "env: b\nother: 1.0.0\nversion: 2.0.0\n"


def test_a_locked_file_and_one_of_helm_secrets_are_called_so(cli, url):
    write("a.yaml", b"\0GITCRYPT\0abc")
    write("apps/staging.yaml", pinned(url, "staging", "a.yaml"))
    assert "a.yaml: git-crypt encrypts it" in cli.error("migrate", *STAGING)
    own = o.changed(pinned(url, "staging"), spec__sources__0__helm__valueFiles=["secrets://a.yaml"])
    write("apps/staging.yaml", own)
    assert "needs helm-secrets" in cli.error("migrate", *STAGING)


def test_once_the_version_is_set_each_gets_its_own_file(cli, umbrella):
    Path("all/Chart.yaml").write_text(Path("all/Chart.yaml").read_text().replace("1.0.0", "2.0.0"))
    write("all/values-live.yaml", "{}\n")
    commit()
    own = o.changed(read("apps/staging.yaml")[0], spec__source__targetRevision="main")
    write("apps/staging.yaml", own)
    commit()
    cli.run("migrate", STAGING[0], "--to=HEAD", "--base=HEAD~2")
    assert changed_files() == {"all/values-staging.yaml"}


def test_a_base_that_makes_two_applications(cli, url):
    write("base/app.yaml", pinned(url, "shop"))
    write("base/kustomization.yaml", {"resources": ["app.yaml"]})
    words = ("migrate", "--application=base/app.yaml", "--to=2.0.0")
    write("staging/kustomization.yaml", {"resources": ["../base"], "namePrefix": "staging-"})
    assert "+    targetRevision" in cli.run(*words, "--dry-run").stdout
    write("prod/kustomization.yaml", {"resources": ["../base"], "namePrefix": "prod-"})
    assert "prod-shop" in cli.error(*words)


def test_a_link_to_the_applications_file_is_another_home(cli, url):
    write("apps/staging.yaml", pinned(url, "shop"))
    Path("prod").mkdir()
    Path("prod/shop.yaml").symlink_to("../apps/staging.yaml")
    assert "shop (prod/shop.yaml)" in cli.error("migrate", *STAGING)


def test_a_parent_changes_only_in_its_child(cli, url):
    write("apps/staging.yaml", pinned(url, "staging", valuesObject={"level": "debug"}))
    write("root.yaml", o.application("root", source=o.folder_source("apps")))
    assert ": safe" in cli.run("migrate", *STAGING).stdout


def test_one_that_cannot_be_rendered_or_expanded_is_taken_to_read_the_file(cli, url):
    write("common.yaml", "level: debug\n")
    write("apps/staging.yaml", pinned(url, "staging", "common.yaml"))
    broken = pinned(url, "prod", "common.yaml", "missing.yaml")
    spec = {"generators": [{"clusters": {}}], "template": pinned(url, "{{name}}", "common.yaml")}
    for other in (broken, o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)):
        write("apps/other.yaml", other)
        commit()
        diff = cli.run("migrate", *STAGING, "--dry-run").stdout
        assert "valuesObject" in diff and "a/common.yaml" not in diff


@pytest.mark.parametrize("as_base", [False, True])
def test_apply_leaves_a_folder_that_another_application_reads(cli, as_base):
    init()
    write("shop/all.yaml", [o.account()])
    if as_base:
        write("shop/kustomization.yaml", {"resources": ["all.yaml"]})
        write("prod/kustomization.yaml", {"resources": ["../shop"]})
    write("apps/staging.yaml", o.application("staging", source=o.folder_source("shop")))
    write(
        "apps/prod.yaml", o.application("prod", source=o.folder_source(["shop", "prod"][as_base]))
    )
    commit()
    write("shop/all.yaml", NEEDS_A_PATCH)
    commit()
    words = ("apply", "--to=HEAD", "--base=HEAD~1")
    assert "would also change prod" in cli.error(*words, "--application=apps/staging.yaml")
    assert changed_files() == set()
    if as_base:
        cli.run(*words, "--application=apps/prod.yaml")
        assert changed_files() == {"prod/kustomization.yaml", "prod/planner-patches.yaml"}
    else:
        cli.run(*words, "--application=apps/staging.yaml", "--also=prod")
        assert changed_files() == {"shop/all.yaml"}


def test_with_no_application_named_only_one_may_read_the_files(cli):
    init()
    write("old.yaml", [o.account()])
    write("shop/all.yaml", NEEDS_A_PATCH)
    write("apps/a.yaml", o.application("a", source=o.folder_source("shop")))
    words = ("apply", "--from=old.yaml", "--to=shop", "--dry-run")
    assert "a reads shop/all.yaml, so it changes" in said(cli.run(*words))
    write("apps/b.yaml", o.application("b", source=o.folder_source("shop")))
    assert "also change a and b" in cli.error(*words)


@pytest.mark.parametrize("how", ["SOPS", "git-crypt", "the Git filter vault"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_an_encrypted_file_is_not_edited_and_nothing_leaves_it(cli, url, how, is_shared):
    write("secrets/a.yaml", "level: m4rker-value\n" + SOPS * (how == "SOPS"))
    write(".gitattributes", f"secrets/** filter={how.split()[-1]}\n" * (how != "SOPS"))
    write("plain.yaml", "level: debug\n")
    for name in ("staging", "prod")[: 1 + is_shared]:
        write(f"apps/{name}.yaml", pinned(url, name, "plain.yaml", "secrets/a.yaml"))
    commit()
    report = said(cli.run("migrate", *STAGING))
    assert f"secrets/a.yaml, which {how} encrypts. Move it to server.level yourself" in report
    assert changed_files() == {"apps/staging.yaml"} and "m4rker" not in shell("git", "diff")
    assert ": review" in report and "planner migrate" not in report


def test_a_password_is_not_copied_out_of_a_shared_file(cli, url):
    write("common.yaml", "token: m4rker-value\n")
    for name in ("staging", "prod"):
        write(f"apps/{name}.yaml", pinned(url, name, "common.yaml"))
    commit()
    assert "a secret is not copied" in said(cli.run("migrate", *STAGING))
    assert "m4rker" not in shell("git", "diff")


def test_apply_leaves_an_encrypted_manifest_and_patches_it_from_a_kustomization(cli):
    secret = json.dumps(NEEDS_A_PATCH[0])[:-1] + ', "sops": {"mac": "ENC[AES256_GCM,data:a]"}}'
    write("old.yaml", [o.account()])
    write("new/secret.yaml", secret)
    write("new/job.yaml", NEEDS_A_PATCH[1])
    assert "new/secret.yaml: SOPS encrypts it" in cli.error("apply", "--from=old.yaml", "--to=new")
    write("new/kustomization.yaml", {"resources": ["secret.yaml", "job.yaml"]})
    cli.run("apply", "--from=old.yaml", "--to=new")
    assert (
        Path("new/secret.yaml").read_text() == secret and Path("new/planner-patches.yaml").exists()
    )


@pytest.mark.parametrize("where", ["same file", "other file"])
def test_a_key_that_is_set_is_not_overwritten(cli, url, where):
    new = "server:\n  level: error  # for 2.0\n"
    write("a.yaml", "level: debug\n" + new * (where == "same file"))
    write("b.yaml", new * (where == "other file"))
    write("apps/staging.yaml", pinned(url, "staging", "a.yaml", "b.yaml"))
    commit()
    cli.run("migrate", *STAGING)
    assert changed_files() == {"apps/staging.yaml"} and not inline_values("apps/staging.yaml")


@pytest.mark.parametrize("stated", ["logging.level", "server.level"])
def test_a_guide_never_displaces_a_proven_move(cli, url, stated):
    fact = {
        "to": ">=2",
        "source": "notes",
        "why": "Moved.",
        "move": {"old": "level", "new": stated},
    }
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": [fact]}
    write("apps/staging.yaml", pinned(url, "staging", valuesObject={"level": "debug"}))
    plan = cli.json(*STAGING, f"--guides={write('guide.yaml', guide)}")
    assert [(v["to"], v["proven"]) for v in plan["values"]] == [("server.level", True)]


def test_latest_is_written_as_its_number(cli, url):
    write("apps/staging.yaml", pinned(url, "staging"))
    cli.run("migrate", STAGING[0], "--to=latest")
    assert read("apps/staging.yaml")[0]["spec"]["sources"][0]["targetRevision"] == "2.0.0"
