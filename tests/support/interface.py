"""Lists what programs can depend on. tests/released.txt holds the lines that have been released.

python -m tests.support.interface >> tests/released.txt    adds those that it lacks
"""

import dataclasses
import inspect
import json
import subprocess
import sys
from pathlib import Path

import click

import planner
from planner.cli import main

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released.txt"


def commands():
    context = click.Context(main)
    for name in main.list_commands(context):
        yield f"command {name}"
        for option in main.get_command(context, name).params:
            for flag in (word for word in option.opts if word.startswith("-")):
                yield f"flag {name} {flag}"
                yield from (f"flag {name} {flag}={c}" for c in getattr(option.type, "choices", ()))


def rules():
    listed = subprocess.check_output([sys.executable, "-m", "planner", "explain"], text=True)
    return (f"rule {line.split()[0]}" for line in listed.splitlines())


def python_names():
    for name in planner.__all__:
        yield f"python {name}"
        value = getattr(planner, name)
        if dataclasses.is_dataclass(value):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(value))
    yield from (f"python plan({key}=)" for key in inspect.signature(planner.plan).parameters)


def stored_keys():
    def walk(schema, at):
        for key, inner in schema.get("properties", {}).items():
            yield f"{at}.{key}"
            yield from walk(inner, f"{at}.{key}")
        for inner in [schema.get("items"), *schema.get("anyOf", []), *schema.get("oneOf", [])]:
            yield from walk(inner, at) if isinstance(inner, dict) else ()

    for file in sorted((Path(planner.__file__).parent / "schemas").glob("*.json")):
        yield from (f"key {key}" for key in walk(json.loads(file.read_bytes()), file.stem))


def present():
    return list(dict.fromkeys([*commands(), *rules(), *python_names(), *stored_keys()]))


def released():
    return RELEASED.read_text().splitlines()


if __name__ == "__main__":
    known = set(released())
    sys.stdout.writelines(f"{line}\n" for line in present() if line not in known)
