"""However a chart repeats a Secret's value, no output shows any part of it."""

import base64
import html
import json
import re
import textwrap
from urllib.parse import quote, quote_plus

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.cli import main
from tests.support import objects as o
from tests.support.cli import write
from tests.support.properties import examples
from tests.support.servers import chart, commit

#: No encoding below but base64 and hex changes it, and every line of a value has it.
MARK = "Zq7"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def as_go_json(text):
    return re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(text))


COPIES = {
    "plain": lambda text: text,
    "indented": lambda text: "key: |\n" + textwrap.indent(text, "    "),
    "one line": lambda text: text.splitlines()[-1],
    "JSON": json.dumps,
    "Go's JSON": as_go_json,
    "JSON twice": lambda text: json.dumps(as_go_json(text)),
    "single quotes": lambda text: "'" + text.replace("'", "''") + "'",
    "URL": quote,
    "query": lambda text: "?password=" + quote_plus(text),
    "HTML": html.escape,
    "glued": lambda text: f"mysql -p{text}x",
    "base64": b64,
    "basic auth": lambda text: b64(f"user:{text}"),
    "base64 of JSON": lambda text: b64(as_go_json(text)),
    "hex": lambda text: text.encode().hex(),
}
SIGNS = "ab1/+=&<>'\"\\% é$"
LINES = st.builds(lambda a, b: f"k{a}{MARK}{b}zz", *[st.text(SIGNS, max_size=30)] * 2)
VALUES = st.lists(LINES, min_size=1, max_size=3).map("\n".join)


@examples(150)
@given(
    value=VALUES,
    form=st.sampled_from(sorted(COPIES)),
    api_version=st.sampled_from(["v1", "v2", "core/v1"]),
    encoded=st.booleans(),
)
def test_a_copy_is_hidden_and_the_text_around_it_stays(cli, value, form, api_version, encoded):
    data = {"data": {"a": b64(value)}} if encoded else {"stringData": {"a": value}}
    secret, copy = o.thing(api_version, "Secret", "creds", **data), COPIES[form](value)
    # The copy is also a value that the server refuses, so that a finding quotes it.
    new = [secret, o.config_map(a=f"before {copy} after"), o.service(type=copy)]
    old = [o.thing(api_version, "Secret", "creds"), o.config_map(a="b"), o.service()]
    plan = cli.plan(*("\n".join(map(json.dumps, side)) for side in (old, new)))
    shown = next(f["new"] for c in plan["changes"] for f in c["fields"] if f["old"] == "b")
    assert re.fullmatch(r"(?s)before .*\(hidden\).* after", shown)
    assert MARK not in str(plan) and copy not in str(plan)


@pytest.mark.parametrize("form", sorted(COPIES))
def test_the_page_hides_a_copy_in_what_is_created_or_deleted(cli, form):
    secret, holder = o.secret(a=f"{MARK}-value"), o.config_map(a=COPIES[form](f"{MARK}-value"))
    for sides in (([secret], [secret, holder]), ([secret, holder], [secret])):
        page = cli.run("plan", *cli.inputs(*sides), "--format=html").stdout
        assert "(hidden)" in page and MARK not in page


@pytest.mark.parametrize("inside", ["pg://app:{}@db", "[db]\npassword = {}\n"])
def test_a_password_inside_a_value_is_hidden_by_itself(cli, inside):
    new = [o.secret(url=inside.format("m4rk3r-pw")), o.config_map(a="m4rk3r-pw")]
    assert cli.plan([o.config_map(a="b")], new).fields == {"data.a": ("b", "(hidden)")}


def holders(word):
    """Each place outside a Secret where a password is known as one."""
    inner = {"kind": "Secret", "metadata": {"name": "db"}, "stringData": {"login": f"{word}1"}}
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "X-Api-Key", "value": f"{word}2"}]}}
    container = {
        "args": ["--requirepass", f"{word}3", f"--password={word}4", f"copy of {word}3"],
        "env": [
            {"name": "DB_PWD", "value": f"{word}5"},
            {"name": "URL", "value": f"a://u:{word}6@h"},
        ],
        "livenessProbe": probe,
    }
    files = {
        "app.yaml": f"smtp:\n  password: |\n    {word}7\nlevel: info\n",
        "sources.yaml": f"secureJsonData:\n  httpHeaderValue2: {word}-a\n",
        "more.yaml": f"kind: Secret\ndata:\n  login: {b64(word + '8')}\n",
    }
    return [
        o.widget(manifest=inner, admin={"password": f"{word}9"}),
        o.deployment(container=container),
        o.config_map(password=f"{word}0", **files),
    ]


def formats(verb):
    command = main.get_command(click.Context(main), verb)
    return next(option.type.choices for option in command.params if "--format" in option.opts)


@pytest.mark.parametrize(
    ("verb", "form"), [(verb, form) for verb in ("plan", "apply", "pr") for form in formats(verb)]
)
@pytest.mark.parametrize("is_created", [False, True])
def test_no_format_shows_a_password_outside_a_secret(repo, verb, form, is_created):
    old, new = [o.account()] if is_created else holders(f"{MARK}-old"), holders(f"{MARK}-new")
    repo.app("shop", old)
    repo.branch()
    write("shop/all.yaml", new)
    commit()
    words = ["--application=apps/shop.yaml", "--to=HEAD"] * (verb != "pr")
    words += ["--verbose"] * (verb == "plan") + ["--dry-run"] * (verb == "apply")
    said = repo.cli.run(verb, "--base=main", *words, f"--format={form}").output
    assert said and MARK not in said and b64(f"{MARK}-new8") not in said


def test_only_the_password_is_hidden(cli):
    fields = cli.plan(holders("old-Word"), holders("new-Word")).fields
    shown = {new for _, new in fields.values()}
    assert {"--password=(hidden)", "a://u:(hidden)@h", "copy of (hidden)"} <= shown
    assert "smtp:\n  password: |\n    (hidden)\nlevel: info\n" in shown


def test_a_plain_word_is_a_password_unless_the_key_asks_for_a_name(cli):
    def side(word, name):
        return [o.crd(), o.widget(webhookSecret=word, existingSecret=name)]

    plan = str(cli.plan(side("swordfish", "blue"), side("hunter2", "green")))
    assert "swordfish" not in plan and "hunter2" not in plan
    assert "blue" in plan and "green" in plan


def test_a_schema_and_a_secrets_name_stay(cli):
    def side(name, kind):
        spec = {"type": "object", "properties": {"password": {"type": kind, "default": "none1"}}}
        widget = o.widget(credentialsSecret=name, ref={"kind": "Secret", "name": name})
        return [o.crd(spec), widget, o.deployment(container=o.reads(name))]

    assert "(hidden)" not in str(cli.plan(side("db-one", "string"), side("db-two", "integer")))


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("action", "said"),
    [
        ('{{ fail (printf "install %s first" .Values.needs) }}', "install cert-manager first"),
        ('{{ fail "set mode to standalone" }}', "set mode to standalone"),
        ('{{ fail (printf "no Secret %s" .Values.existingSecret) }}', "no Secret shop-database"),
        ('{{ fail (printf "%s is not set" "auth.username") }}', "auth.username is not set"),
    ],
)
def test_helms_errors_keep_names_and_the_charts_own_words(cli, action, said):
    chart("chart", "1.0.0", action, "needs: cert-manager")
    own = {
        "mode": "standalone",
        "existingSecret": "shop-database",
        "auth": {"username": "username"},
    }
    assert said in cli.error("plan", "--to=chart", f"--values={write('values.yaml', own)}")


@pytest.mark.needs("helm")
def test_a_default_is_no_secret_for_being_in_a_secret(cli):
    for name, flag in (("old", "db"), ("new", "database")):
        objects = [o.secret(database="DB"), o.deployment(container={"args": [f"--{flag}=DB"]})]
        text = "\n---\n".join(map(json.dumps, objects)).replace("DB", "{{ .Values.db }}")
        chart(name, "1.0.0", text, "db: inventory")
    assert "--database=inventory" in str(cli.json("--from=old", "--to=new"))
    assert "orders-7Q" not in str(cli.json("--from=old", "--to=new", "--set=db=orders-7Q"))


def test_our_words_names_and_images_stay(cli):
    secret = o.secret(a="default", b="serviceAccountName", c="postgres", d="worker")
    old = [
        secret,
        o.account(),
        o.deployment("my-worker", {"image": "postgres:16"}, serviceAccountName="web"),
    ]
    plan = cli.plan(old, [*old[:2], o.deployment("my-worker", {"image": "postgres:17"})])
    assert plan.finding("apply-diverges") and "(hidden)" not in str(plan)


@pytest.mark.needs("helm")
@pytest.mark.parametrize("home", ["--values", "--set", "the chart"])
@pytest.mark.parametrize(
    "action",
    [
        "{{ range .Values.key }}{{ end }}",
        "{{ fail (toJson .Values) }}",
        '{{ fail (printf "bad key%q here" .Values.key) }}',
        "{{ fail (urlquery .Values.key) }}",
    ],
)
def test_helms_errors_keep_their_place_and_lose_the_values(cli, home, action):
    value = f"-----BEGIN KEY-----\n{MARK}first, & <line>\nsecond {MARK} line\n"
    values = json.dumps({"key": value, "password": f"{MARK}!", "name": "shop/templates"})
    chart("chart", "1.0.0", action, values if home == "the chart" else "")
    words = {
        "--values": [f"--values={write('values.yaml', values)}"],
        "--set": ["--set=key=" + value.replace(",", "\\,"), f"--set=password={MARK}!"],
    }
    said = cli.error("plan", "--to=chart", *words.get(home, []))
    assert MARK not in said and "(hidden)" in said and "shop/templates/all.yaml:1" in said
