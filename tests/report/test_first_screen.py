"""The verdict, each cause once, and the next command."""

import shlex

import pytest

from planner.common import progress
from planner.yamlio.writer import as_yaml
from tests.rules.remedies.cases import healing, relabelled
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart


def lines(cli, old, new, *words, **more):
    words = (*cli.inputs(old, new, **more), "--namespace=demo", *words)
    return cli.run("plan", *words).stdout.splitlines()


def next_command(said):
    (line,) = (line for line in said if line.startswith("Next:"))
    return shlex.split(line.removeprefix("Next:"))


def refused(count):
    old = [o.stateful_set(f"db{n}") for n in range(count)]
    return old, [o.changed(one, spec__serviceName="other") for one in old]


def test_one_cause_is_one_finding_however_many_objects_it_has(cli):
    said = lines(cli, *refused(30))
    assert said[0].endswith("blocked (1 blocker)")
    (line,) = (line for line in said[: said.index("Steps")] if line.endswith("[immutable-field]"))
    assert line.startswith("blocker  30 StatefulSets will be refused")
    assert len(cli.plan(*refused(30)).alarms) == 30


def test_what_follows_from_a_cause_stands_beneath_it(cli):
    user = o.deployment(serviceAccountName="web")
    said = lines(cli, [o.account("web"), user], [o.account("shop-web"), user])
    assert said[0].endswith("blocked (1 blocker)")
    assert said[3].startswith("blocker  Deployment demo/web will not be able to start pods")
    assert said[4].startswith("         └ ServiceAccount demo/shop-web")


def test_causes_that_have_nothing_in_common_stand_apart_with_the_worst_first(cli):
    old, new = refused(1)
    old += [o.deployment(container={"image": "web:1.0.0"})]
    new += [o.deployment(container={"image": "web:2.0.0"})]
    said = lines(cli, old, new)
    assert said[0].endswith("blocked (1 blocker, 1 warning)")
    assert [line.split()[0] for line in said[3:6]] == ["blocker", "warning", "Next:"]


def test_the_next_step_is_in_the_first_25_lines_of_a_plan_with_very_many_causes(cli):
    def side(major):
        return [o.deployment(f"p{n}", {"image": f"p{n}:{major + n}.0.0"}) for n in range(40)]

    old, new = refused(1)
    said = lines(cli, old + side(1), new + side(2))[:25]
    assert said[3].startswith("blocker  StatefulSet demo/db0")
    assert any("more causes, below" in line for line in said)
    assert any(line.startswith("Next:") for line in said)


def test_a_routine_plan_has_no_next_step(cli):
    said = lines(cli, [o.config_map(a="1")], [o.config_map(a="2")])
    assert said[0].endswith(": safe") and not any("Next:" in line for line in said)


def test_the_next_command_mends_what_patches_can(cli):
    new = [o.hook(o.job(container=o.reads("creds"))), o.secret(password="a-password")]
    command = next_command(lines(cli, [o.config_map()], [o.config_map(), *new]))
    assert command[:2] == ["planner", "apply"]
    cli.run(*command[1:])
    assert cli.json(*command[2:])["verdict"] == "safe"


@pytest.mark.needs("helm")
def test_on_a_pull_request_the_next_command_is_fix(repo, cli):
    template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: '%s'}}"
    chart("shop", "1.0.0", template % "{{ .Values.colour }}", {"colour": "red"})
    repo.app("shop", source=o.folder_source("shop", helm={"valuesObject": {"colour": "green"}}))
    repo.branch()
    chart("shop", "1.1.0", template % "{{ .Values.ui.colour }}", {"ui": {"colour": "red"}})
    command = next_command(repo.run("--format=text", code=None).stdout.splitlines())
    assert command == ["planner", "pr", "--base", "main", "--fix"]
    assert "Next:" not in cli.run(*command[1:], "--format=text", "--fail-on=warning").stdout


def test_what_is_true_of_every_plan_is_said_once(repo):
    for name in ("east", "west"):
        repo.app(name, [o.stateful_set(name)])
    repo.branch()
    write("east/all.yaml", [o.changed(o.stateful_set("east"), spec__serviceName="other")])
    write("west/all.yaml", [o.stateful_set("west", template="other")])
    said = repo.run(code=None).stdout
    assert said.count("Look-ups are off") + said.count("were not seen") == 1
    assert "Not checked, in every plan" in said


def two_harmless_changes(repo):
    for name in ("east", "west"):
        repo.app(name, [o.config_map(name, size="1")])
    repo.branch()
    for name in ("east", "west"):
        write(f"{name}/all.yaml", [o.config_map(name, size="2")])


def test_a_pull_request_says_how_far_it_is(repo):
    two_harmless_changes(repo)
    heard = []
    with progress.listening(heard.append):
        repo.run()
        progress.say("Done")
    assert "Rendered 0 of 2 Applications" in heard
    assert heard[-3:] == ["Application 1 of 2: Planning", "Application 2 of 2: Planning", "Done"]


def test_several_plans_start_with_the_verdict_of_all(repo):
    for name in ("east", "west"):
        repo.app(name, [o.stateful_set(name)])
    repo.branch()
    write("east/all.yaml", [o.changed(o.stateful_set("east"), spec__serviceName="other")])
    write("west/all.yaml", [o.stateful_set("west"), o.config_map()])
    assert repo.run("--format=text").stdout.startswith("Upgrade plan: 1 blocked, 1 safe\n")


def of_charts(cli, old, new, values):
    for folder, (text, defaults) in (("old", old), ("new", new)):
        chart(folder, "1.0.0" if folder == "old" else "2.0.0", text, defaults)
    given = f"--values={write('values.yaml', values)}"
    return cli.run("plan", "--from=old", "--to=new", given, "--namespace=demo").stdout.splitlines()


@pytest.mark.needs("helm")
def test_a_lost_value_stands_with_the_refusal_that_it_brings(cli):
    text = as_yaml(o.deployment(container=o.reads("OWN")))
    old, new = (
        (text.replace("OWN", f"{{{{ .Values.{key} }}}}"), {key: ""}) for key in ("was", "now")
    )
    said = of_charts(cli, old, new, {"was": "creds"})
    assert said[0].endswith("(1 blocker)") and "refused as invalid" in said[3]
    assert said[4].strip() == "└ 1 Helm value will be lost: was"


@pytest.mark.needs("helm")
def test_a_database_that_the_chart_drops_is_the_next_step(cli):
    web, database = (as_yaml(one) for one in (o.deployment(), o.stateful_set()))
    old = f"{web}{{{{ if .Values.db.enabled }}}}\n---\n{database}{{{{ end }}}}"
    said = of_charts(cli, (old, {"db": {"enabled": False}}), (web, {}), {"db": {"enabled": True}})
    assert "Run StatefulSet demo/db outside this chart" in " ".join(next_command(said))
    assert "Fix: Remove" not in "\n".join(said)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_several_applications_open_with_each_cause_once_and_the_worst_first(repo, form):
    def mail(name, major):
        return [o.deployment(name, {"image": f"mail:{major}.0.0"})]

    for name in ("east", "west"):
        repo.app(name, mail(name, 1))
    repo.app("shop", refused(1)[0])
    repo.branch()
    for name in ("east", "west"):
        write(f"{name}/all.yaml", mail(name, 2))
    write("shop/all.yaml", refused(1)[1])
    said = repo.run(f"--format={form}").stdout.replace("`", "").splitlines()
    _, blocker, warning, then = [line for line in said if line][:4]
    assert " shop: StatefulSet demo/db0 will be refused" in blocker
    assert warning.endswith(" east and west: mail goes from 1.0.0 to 2.0.0, another major version")
    assert "Next:" in then and "For shop: step" in then


def test_several_safe_applications_open_with_no_cause(repo):
    two_harmless_changes(repo)
    said = repo.run().stdout
    assert "2 safe" in said and "Next:" not in said and "**Applications**" not in said


def test_the_next_line_has_no_command_that_must_wait_for_another_step(cli):
    old = o.deployment()
    said = lines(cli, [old], [relabelled(old)], app=healing())
    head = " ".join(said[: said.index("", 3)])
    assert (
        "Next:    steps 1 to 3, in that order. First: Turn automated sync off." in head
        and "kubectl" not in head
    )


def test_a_command_that_edits_says_what_it_leaves(cli):
    hook = [o.hook(o.job(container=o.reads("creds"))), o.secret(password="a-password")]
    old, new = o.crd({"type": "object"}), o.crd({"required": ["size"]})
    assert "         That only edits your files." in lines(cli, [old], [old, *hook])
    left = "         That only edits your files, and leaves 1 step to you."
    assert left in lines(cli, [old], [new, *hook])


@pytest.mark.parametrize(
    ("names", "fix"),
    [
        (["a"], "Fix: Name another ConfigMap in place of a, or keep that."),
        (["a", "b"], "Fix: Name what the new version has in its place, or keep it."),
    ],
)
def test_a_fix_names_its_object_unless_it_is_for_several(cli, names, fix):
    users = [o.deployment(n, {"envFrom": [{"configMapRef": {"name": n}}]}) for n in names]
    said = lines(cli, [*users, *map(o.config_map, names)], users)
    assert said[0].endswith("blocked (1 blocker)") and f"         {fix}" in said


def test_a_fix_as_the_next_thing_says_that_there_are_other_causes(cli):
    def side(major, *names):
        return [
            o.deployment(name, {"image": f"{name}:{major}.{n}.0"}) for n, name in enumerate(names)
        ]

    then = "         Then mend the 1 other cause, below."
    assert then in lines(cli, side(1, "mail", "wiki"), side(2, "mail", "wiki"))
    assert then not in lines(cli, side(1, "mail"), side(2, "mail"))
