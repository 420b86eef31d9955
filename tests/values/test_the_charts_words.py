"""What a chart says when it refuses the values, as the plan quotes it."""

import pytest

from planner.render.helm.errors import in_order
from tests.support.cli import write
from tests.values.charts import BASE, SIDES, only_if, pair, refusing, shows

pytestmark = pytest.mark.needs("helm")


def said(cli, *words):
    return cli.run("plan", *SIDES, *words, code=2).stdout


def test_a_message_keeps_its_lines_in_every_format(cli):
    pair((BASE, {}), (BASE + r'{{ fail "Please set:\nlogs:\n  mount: <b>```" }}', {}), {})
    assert "It says:\n           │ Please set:\n           │ logs:\n           │   mount:" in said(
        cli
    )
    block = "    ```text\n    Please set:\n    logs:\n      mount: <b>'''\n    ```\n"
    assert block in said(cli, "--format=markdown")
    assert "<pre>Please set:\nlogs:\n  mount: &lt;b&gt;" in said(cli, "--format=html")
    evidence = cli.json(*SIDES, code=2).finding("render-fails")["evidence"]
    assert evidence.endswith("It says: `Please set: logs: mount: <b>'''`")


def test_a_password_is_hidden_where_it_is_filled_in_and_not_in_the_charts_own_words(cli):
    text = "Get the new boards from shopping.example now.\\n%s is too short"
    fails = f'{{{{ fail (printf "{text}" .Values.password) }}}}'
    pair((BASE, {}), (BASE + fails, {}), {"password": "shopping"})
    assert "from shopping.example now.\n           │ (hidden) is too short" in said(cli)


def test_a_secret_of_several_lines_stays_hidden(cli):
    fails = '{{ fail (printf "Bad key:\\n%s" .Values.privateKey) }}'
    pair((BASE, {}), (BASE + fails, {}), {"privateKey": "first-line-of-it\nsecond-line-of-it"})
    assert "Bad key:" in said(cli) and "line-of-it" not in said(cli)


def test_a_key_that_is_refused_only_after_the_migration_is_in_the_table(cli):
    old = shows(v=".Values.image", w=".Values.size"), {"image": "a", "size": "1"}
    checks = refusing("mysql") + only_if(".Values.size", '{{ fail "Buy a licence." }}')
    new = shows(v=".Values.image.name", w=".Values.size"), {"image": {"name": "a"}, "size": "1"}
    pair(old, new, {"image": "shop", "size": "2", "mysql": {"enabled": False}})
    write("new/templates/a-check.yaml", checks)
    rows = {value["key"]: value["reason"] for value in cli.json(*SIDES, code=2)["values"]}
    assert rows["mysql"] == "is refused" and "size" not in rows


def test_a_schemas_errors_come_in_one_order():
    ports = ["  - at '/ports/a': got array", "  - at '/ports/b': got null"]
    wanted = ["shop:", "- at '': additional properties 'a', 'b' not allowed", "- at '/ports': x"]
    given = [wanted[0], wanted[2], *ports[::-1], wanted[1].replace("'a', 'b'", "'b', 'a'")]
    assert in_order("\n".join([*given, "db:"])) == "\n".join([*wanted, *ports, "db:"])


def test_a_list_in_the_charts_own_words_keeps_its_order():
    steps = "Do this:\n- stop it\n- back it up"
    assert in_order(steps) == steps
