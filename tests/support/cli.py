"""Runs the command line in the working directory, and reads its plans."""

import json
import subprocess
import sys
from pathlib import Path

import yaml
from click.testing import CliRunner

from planner.cli import main

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "planner"]
#: The rules whose commands tests/rules/remedies runs. No test's plan may have commands of others.
REHEARSED_RULES = set(
    """
    apply-diverges breaking-rename child-order crd-dropped crd-schema-breaking crd-version-removed
    dangling-reference data-loss immutable-field invalid-resource name-conflict object-moved
    olm-goes-further olm-route prune-order required-stop serviceaccount-renamed webhook-deadlock
    """.split()
)


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


Dumper.add_representer(
    str,
    lambda out, text: out.represent_scalar(
        "tag:yaml.org,2002:str", text, '"' if text in "yYnN" or text[0].isdigit() else None
    ),
)


def write(name, content):
    """A list is a stream of documents, a dict is one, and text or bytes go as they are."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list | dict):
        documents = content if isinstance(content, list) else [content]
        content = yaml.dump_all(documents, Dumper=Dumper, sort_keys=False)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(name)


def read(name):
    return list(yaml.load_all(Path(name).read_bytes(), yaml.CSafeLoader))


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Plan(dict):
    @property
    def alarms(self):
        """(severity, rule, Kind/name)"""
        found = [f for f in self["findings"] if f["severity"] != "note"]
        return {(f["severity"], f["rule"], short(f["resource"])) for f in found}

    def finding(self, rule):
        return next(f for f in self["findings"] if f["rule"] == rule)

    @property
    def patches(self):
        return {short(patch["resource"]): patch["annotations"] for patch in self["patches"]}

    @property
    def renames(self):
        found = [c for c in self["changes"] if c["action"] == "rename"]
        return {short(c["previous"]): short(c["resource"]) for c in found}

    @property
    def commands(self):
        return [command for step in self["steps"] for command in step["commands"]]

    @property
    def rules_with_commands(self):
        """But for those of guides."""
        found = [f for f in self["findings"] if f["rule"] != "manual-step"]
        return {f["rule"] for f in found for n in f["steps"] if self["steps"][n - 1]["commands"]}

    @property
    def fields(self):
        return {f["path"]: (f["old"], f["new"]) for c in self["changes"] for f in c["fields"]}

    def place(self, name):
        """Its rank among the phases and waves, after the patches."""
        return next(n for n, w in enumerate(self["waves"]) if name in map(short, w["resources"]))


def short(resource):
    _, kind, _, name = resource.split("/", 3)
    return f"{kind}/{name}"


class Cli:
    def run(self, *words, code=0, stdin=None):
        result = CliRunner().invoke(
            main, list(map(str, words)), input=stdin, catch_exceptions=False
        )
        assert code is None or result.exit_code == code, result.output
        return result

    def error(self, *words):
        return self.run(*words, code=2).stderr

    def json(self, *words, verb="plan", **options):
        plan = Plan(json.loads(self.run(verb, *words, "--format=json", **options).stdout))
        if verb == "plan":
            assert plan.rules_with_commands <= REHEARSED_RULES, "add a case to tests/rules/remedies"
        return plan

    def inputs(self, old, new, live=None, app=None, again=None):
        given = {"from": old, "to": new, "live": live, "application": app, "to-again": again}
        files = [(name, content) for name, content in given.items() if content is not None]
        return [f"--{name}={write(f'{name}.yaml', content)}" for name, content in files]

    def plan(self, old, new, *words, **more):
        return self.json(*self.inputs(old, new, **more), "--namespace=demo", *words)
