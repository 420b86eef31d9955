"""Whatever `migrate` was not asked for stays byte for byte."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart, commit, init
from tests.values.charts import SIDES, pair, shows

pytestmark = pytest.mark.needs("helm")
OLD = (shows(a=".Values.level", b=".Values.note"), {"level": "info", "note": ""})
NEW = (shows(a=".Values.server.level", b=".Values.note"), {"server": {"level": "info"}, "note": ""})
REST = "other:   {size:  5Gi}  # Never lower this.\n\nnote: >-\n  some\n\n  text\n"


def text(name):
    return Path(name).read_bytes().decode()


@pytest.mark.parametrize(
    "shared",
    [
        "# Ours.\nx-defaults: &defaults\n  level: debug  # TICKET-1\n<<: *defaults\n",
        "a: &a {level: debug}\nb: &b {c: 1}\n<<: [*a, *b]\n",
    ],
)
def test_a_key_that_a_merge_key_gives_stays_and_the_new_one_is_added(cli, shared):
    pair(OLD, NEW, shared + REST)
    said = " ".join(cli.run("migrate", *SIDES).stdout.split())
    assert text("values.yaml") == f"{shared}{REST}server:\n  level: debug\n"
    assert "through a YAML anchor" in said and ": safe" in said


def test_a_key_beside_a_merge_key_moves(cli):
    head = "x: &x\n  a: 1  # One.\n<<: *x\n"
    pair(OLD, NEW, f"{head}level: debug\n{REST}")
    cli.run("migrate", *SIDES)
    assert text("values.yaml") == f"{head}server:\n  level: debug\n{REST}"


def test_a_map_that_an_alias_shares_gets_no_new_key(cli):
    before = "server: &same\n  port: 80\nworker: *same\nlevel: debug\n"
    pair(OLD, NEW, before)
    assert "level was not written" in cli.run("migrate", *SIDES).stdout
    assert text("values.yaml") == before


@pytest.mark.parametrize("header", ["|", "|-", "|+", "|-  # Ours."])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_block_scalar_stays_one(cli, header, end):
    init()
    for version, side in (("1.0.0", OLD), ("2.0.0", NEW)):
        chart("shop", version, *side)
        commit(tag=version)
    write("app.yaml", o.application(source=o.folder_source("shop", targetRevision="1.0.0")))
    head = text("app.yaml") + f"    helm:\n      values: {header}\n"
    head += "        # First.\n   \n        server:\n          note: |\n            some text\n"
    write("app.yaml", f"{head}        level: debug\n".replace("\n", end))
    cli.run("migrate", "--application=app.yaml", "--to=2.0.0")
    wanted = f"{head}          level: debug\n".replace("1.0.0", "2.0.0")
    assert text("app.yaml") == wanted.replace("\n", end)


def test_the_comment_at_the_top_of_a_file_stays_there(cli):
    pair(OLD, NEW, "# Shared by all.\nlevel: debug\n")
    cli.run("migrate", *SIDES)
    assert text("values.yaml") == "# Shared by all.\nserver:\n  level: debug\n"
