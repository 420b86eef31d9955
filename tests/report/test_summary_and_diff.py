"""What a reviewer reads first."""

import shlex

import pytest

from tests.support import objects as o
from tests.support.cli import PROGRAM, shell, write
from tests.support.servers import chart


def text(cli, old, new, *words, **more):
    return " ".join(
        cli.run("plan", *cli.inputs(old, new, **more), "--namespace=demo", *words).stdout.split()
    )


def web(image="web:1.0", **more):
    return o.deployment(container={"image": image, **more})


def with_notes(**notes):
    return o.changed(web(), spec__template__metadata__annotations=notes)


READS, WRITES = (o.rights("web", f"- pods {verb}") for verb in ("get", "delete"))


@pytest.mark.parametrize(
    ("old", "new", "said", "is_said"),
    [
        ([web()], [web("web:2.0")], "web:1.0 → web:2.0 (major)", True),
        ([web()], [web("web:1.1")], "web:1.0 → web:1.1; restarts Deployment web", True),
        ([web()], [web("web:1.1")], "(major)", False),
        ([web()], [o.changed(web(), spec__replicas=2)], "restarts", False),
        ([web()], [web(), o.account()], "creates ServiceAccount web", True),
        (READS, WRITES, "Role web on pods", True),
        ([*READS, web()], [*READS, web("web:1.1")], "new rights", False),
        ([web()], [web(securityContext={"privileged": True})], "web gets privileged", True),
        ([o.service()], [o.service(type="LoadBalancer")], "as a LoadBalancer on 80", True),
        ([o.service()], [o.service(), o.service("other")], "new exposure", False),
    ],
)
def test_the_summary(cli, old, new, said, is_said):
    assert (said in text(cli, old, new)) is is_said


def test_whether_merging_syncs(cli):
    by_hand = o.changed(o.application(), spec__syncPolicy={})
    assert "syncs on merge" in text(cli, [web()], [web("web:1.1")], app=o.application())
    assert "synced by hand" in text(cli, [web()], [web("web:1.1")], app=by_hand)


@pytest.mark.parametrize(
    ("key", "values", "is_folded"),
    [
        ("checksum/config", ("a" * 64, "b" * 64), True),
        ("example.com/config-hash", ("1f2e", "3d4c"), True),
        ("vault.hashicorp.com/role", ("reader", "admin"), False),
        ("example.com/upstream-hash-by", ("$host", "$uri"), False),
        ("example.com/tls-version", ("1.2", "1.0"), False),
    ],
)
def test_only_a_checksum_is_taken_for_one(cli, key, values, is_folded):
    old, new = ([with_notes(**{key: value})] for value in values)
    assert ("1 object changed only in version labels" in text(cli, old, new, "-v")) is is_folded


def test_a_file_is_compared_line_by_line(cli):
    old, new = ([o.config_map(file=f"same\nsize = {size}\nalso same\n")] for size in (1, 2))
    said = text(cli, old, new, "-v")
    assert "data.file: - size = 1 + size = 2" in said and "also same" not in said


def test_a_crd_is_compared_without_descriptions(cli):
    def crd(words, kind):
        return [
            o.crd(
                {
                    "type": "object",
                    "description": words,
                    "properties": {"description": {"type": kind}},
                }
            )
        ]

    assert not cli.plan(crd("One", "string"), crd("Other", "string")).fields
    assert list(cli.plan(crd("One", "string"), crd("Other", "integer")).fields.values()) == [
        ("string", "integer")
    ]


def test_a_repeated_argument(cli):
    plan = cli.plan([web(args=["-v", "a"])], [web(args=["-v", "a", "-v", "b"])])
    assert list(plan.fields.values()) == [(None, "-v"), (None, "b")]


@pytest.mark.needs("helm")
def test_a_field_says_which_value_sets_it(cli):
    made = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {%s} }"
    old = chart("old", "1.0.0", made % "other: one")
    new = chart("new", "2.0.0", made % "other: two, host: {{ .Values.db.host }} ")
    values = write("values.yaml", {"db": {"host": "db.internal"}})
    said = cli.run("plan", f"--from={old}", f"--to={new}", f"--values={values}", "-v").stdout
    assert '"db.internal"  # your value db.host' in said and said.count("your value") == 1


def test_a_routine_pull_request_is_one_line_above_its_diff(repo):
    repo.app("shop", [web()])
    repo.branch()
    write("shop/all.yaml", [web("web:1.1")])
    line, _, folded = repo.run().stdout.partition("\n\n")
    assert line.startswith("✅") and line.endswith("syncs on merge; revert is safe")
    assert folded.startswith("<details>") and '"web:1.0" → "web:1.1"' in folded


def test_a_standing_warning_adds_no_checkbox_and_every_format_says_safe(repo):
    standing = o.noted(o.account(), {o.WAVE: "first"})
    repo.app("shop", [standing, web()])
    repo.branch()
    write("shop/all.yaml", [standing, web("web:1.1")])
    (entry,) = repo.report()["applications"]
    assert [found["severity"] for found in entry["plan"]["findings"]] == ["warning"]
    assert entry["verdict"] == "safe" and not entry["plan"]["patches"]
    assert "[ ]" not in repo.run().stdout and ": safe" in repo.run("--format=text").stdout


def test_plans_that_differ_only_in_the_application_are_shown_once(repo):
    for number in range(8):
        destination = {"name": f"cluster-{number}", "namespace": "demo"}
        repo.app(f"db-{number}", source=o.folder_source("db"), destination=destination)
    write("db/all.yaml", [o.stateful_set()])
    repo.branch()
    write("db/all.yaml", [o.changed(o.stateful_set(), spec__serviceName="other")])
    said = repo.run().stdout
    assert (said.count("###"), said.count("**Fix:**") > 0) == (1, True)
    assert "argoproj.io/db-4" in said and "first 5 of 8" in said


def test_the_shared_pause_of_a_set_holds_each_of_its_applications(repo):
    destination = {"name": "{{name}}", "namespace": "demo"}
    template = o.application("db-{{name}}", source=o.folder_source("db"), destination=destination)
    spec = {
        "generators": [{"list": {"elements": [{"name": "east"}, {"name": "west"}]}}],
        "template": {key: template[key] for key in ("metadata", "spec")},
    }
    write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))
    write("db/all.yaml", [o.stateful_set()])
    repo.branch()
    write("db/all.yaml", [o.changed(o.stateful_set(), spec__serviceName="other")])
    (pause,) = (line for line in repo.run().stdout.splitlines() if "jsonPointers" in line)
    assert '"db-east"' in pause and '"db-west"' in pause


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "{}"),
        ("DB", "jdbc:pg://db/a?user=b&password={}"),
        ("DB", "pg://a:b@{}@db/c"),
    ],
)
def test_a_password_in_a_variable_is_hidden_with_no_secret(cli, name, value):
    old, new = ([web(env=[{"name": name, "value": value.format(f"m4rk{n}")}])] for n in (1, 2))
    for sides in ((old, new), ([web()], new), ([o.account()], new)):
        said = text(cli, *sides, "--format=html")
        assert "(hidden)" in said and "m4rk" not in said


@pytest.mark.needs("helm")
def test_values_from_a_pipe_reach_both_sides(cli):
    made = (
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ quote .Values.a }} } }"
    )
    folder = chart("chart", "1.0.0", made)
    command = shlex.join([*PROGRAM, "plan", f"--from={folder}", f"--to={folder}"])
    assert "no changes" in shell("bash", "-c", f"{command} --values <(echo 'a: b')")


@pytest.mark.needs("helm")
@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_chart_that_does_not_render_is_not_said_to_change_nothing(repo, form):
    chart("shop", "1.0.0", [o.account()])
    repo.app("shop")
    repo.branch()
    chart("shop", "2.0.0", '{{ fail "Ask us." }}')
    words = ("--application=apps/shop.yaml", "--to=HEAD", "--base=main", f"--format={form}")
    for result in (repo.cli.run("plan", *words, code=2), repo.run(f"--format={form}", code=2)):
        assert "changes not known" in result.stdout and "no changes" not in result.stdout


@pytest.mark.needs("helm")
def test_a_chart_that_does_not_render_has_its_message_and_nothing_on_the_old_objects(cli):
    chart("old", "1.0.0", [o.account(), o.thing("extensions/v1beta1", "Ingress", "web")])
    chart("new", "2.0.0", '{{ fail (print (repeat 500 "#") "\\n### Ask us. ###\\nSee #1.") }}')
    plan = cli.json("--from=old", "--to=new", code=2)
    assert [finding["rule"] for finding in plan["findings"]] == ["render-fails"]
    assert "Ask us. See #1." in plan.finding("render-fails")["evidence"]
    assert plan["steps"] == plan["patches"] == []
    assert "###" not in cli.run("plan", "--from=old", "--to=new", code=2).stderr
