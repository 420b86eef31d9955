"""What the report on a pull request says of what it did not check, and of the whole."""

import pytest

from planner.report.review.comment import as_markdown
from planner.workflows.options import Scope
from planner.workflows.pr import review
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart, commit, init

MOVE, OPTION = "Its destination changes from", "The sync option `Unheard=true`"


def on(cluster):
    return {"name": cluster, "namespace": "demo"}


@pytest.mark.parametrize("form", ["markdown", "text", "html"])
def test_a_move_to_another_cluster_is_told(repo, form):
    repo.app("db", [o.stateful_set()], destination=on("east"))
    repo.branch()
    repo.app("db", destination=on("west"))
    assert MOVE in " ".join(
        repo.run(f"--format={form}", "--fail-on=warning", code=1).stdout.split()
    )


def test_a_plan_from_the_base_tells_the_move_too(repo, cli):
    repo.app("db", [o.stateful_set()], destination=on("east"))
    repo.branch()
    words = ("--application=apps/db.yaml", "--to=HEAD", "--base=main")
    assert not cli.json(*words).alarms
    repo.app("db", destination=on("west"))
    assert (
        "StatefulSet db` stays behind"
        in cli.json(*words).finding("destination-changed")["evidence"]
    )


@pytest.mark.needs("helm")
def test_the_base_of_ones_own_plan_is_no_pull_request(repo, cli, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("schemas") / "any.json", "{}")
    chart("web", "1.0.0", [o.config_map()])
    write("web/values.schema.json", f'{{"$ref": "file://{outside}"}}')
    repo.app("web")
    repo.branch()
    plan = cli.json("--application=apps/web.yaml", "--to=HEAD", "--base=main")
    assert "values.schema.json" not in str(plan["not_checked"])


def test_children_in_another_repository_are_named(repo, cli, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    init(other, "https://git.example.com/other.git")
    write(other / "apps/far.yaml", o.application("far", source=o.folder_source("far")))
    commit(other)
    repo.app("near", [o.config_map()])
    repo.app("local", source=o.folder_source("apps"), file="local.yaml")
    repo.app("remote", source={"repoURL": str(other), "path": "apps"}, file="remote.yaml")
    said = cli.run("check").stdout
    assert said.count("It makes") == 1 and "It makes far, whose own" in said


def test_a_note_stays_with_its_application(repo):
    repo.app("odd", [o.config_map(a="1")], options=["Unheard=true"], destination=on("east"))
    repo.app("plain", [o.config_map(a="1")], destination=on("west"))
    repo.branch()
    for name in ("odd", "plain"):
        write(f"{name}/all.yaml", [o.config_map(a="2")])
    odd, note, plain = repo.run().stdout.split("\n\n")[1].splitlines()
    assert odd.startswith("- ✅ `odd`: safe") and plain.startswith("- ✅ `plain`: safe")
    assert note.startswith(f"  - Not checked: {OPTION}")


def test_the_notes_that_most_plans_have_are_left_out(repo):
    repo.app("web", [o.widget(size=1)], syncPolicy={})
    repo.branch()
    write("web/all.yaml", [o.widget(size=2)])
    assert "Not checked" not in repo.run().stdout


def test_notes_go_last_from_a_comment_that_is_too_long(repo):
    for n in range(20):
        repo.app(f"db{n}", [o.account()], destination=on(f"c{n}"), options=["Unheard=true"])
    repo.branch()
    for n in range(20):
        write(f"db{n}/all.yaml", [o.account(), o.account(f"a{n}")])
    commit()
    result = review({}, "main", "HEAD", Scope())
    comment = as_markdown(result, 1500)
    assert len(comment.encode()) <= 1500 and OPTION in comment and "more lines" in comment


def test_the_text_names_no_flag_that_the_command_lacks(repo):
    repo.app("web", [o.config_map(a="1")])
    repo.branch()
    write("web/all.yaml", [o.config_map(a="2")])
    said = repo.run("--format=text").stdout
    assert "--verbose" not in said and "See --format html for 1 more limit." in said


@pytest.mark.parametrize(
    ("file", "objects", "end"),
    [
        ("db/all.yaml", [o.claim(), o.account("other")], "Upgrade plan: 1 safe\nVerdict: safe\n"),
        ("db/all.yaml", [o.account()], "Upgrade plan: 1 blocked\nVerdict: blocked\n"),
        ("unread/all.yaml", [o.account()], "\nVerdict: review\n"),
    ],
)
def test_the_text_ends_with_the_verdict(repo, file, objects, end):
    repo.app("db", [o.claim()])
    repo.branch()
    write(file, objects)
    assert repo.run("--format=text").stdout.endswith(end)


@pytest.mark.parametrize("form", ["markdown", "text"])
def test_a_check_tells_of_a_safe_application_too(repo, form):
    repo.app("web", [o.account()], options=["Unheard=true"])
    assert "Not checked: The sync option" in repo.cli.run("check", f"--format={form}").stdout
