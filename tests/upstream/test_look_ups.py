"""Notes, commits, releases and source, from real Git repositories."""

from pathlib import Path

import pytest

from planner.common import limits
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart, serving
from tests.support.upstream import SOURCE, Releases, Upstream, push

pytestmark = pytest.mark.needs("docker-registry")
GONE = "The flag `--keep-legacy` is removed."
POD = {
    "args": ["--keep-legacy", "--port=80", "--configmap=demo/settings"],
    "env": [{"name": "WEB_CACHE_DIR", "value": "/tmp"}],
}


@pytest.fixture
def plan(cli, host):
    def make(old="1.0.0", new="1.1.0", source=SOURCE, beside=()):
        for tag in (old, new):
            push(host, f"web:{tag}", source=source)
        sides = (
            [o.deployment(container={"image": f"{host}/web:{tag}", **POD})] for tag in (old, new)
        )
        return cli.plan(*([*side, *beside] for side in sides), "--online")

    return make


def warned(plan, rule="upstream-note"):
    return [
        f["subject"] for f in plan["findings"] if (f["rule"], f["severity"]) == (rule, "warning")
    ]


@pytest.mark.parametrize(
    ("name", "text", "fires"),
    [
        ("CHANGELOG.md", f"## 1.1.0\n\n- Faster. {GONE} Sorry.\n", True),
        (
            "docs/upgrading.rst",
            "From 1.0 to 1.1\n~~~~~~~~~~~~~~~\n\n``--keep-legacy`` is removed.\n",
            True,
        ),
        ("docs/cache.md", f"## Since v1.1\n\n{GONE}\n", True),
        ("docs/cache.md", f"## Usage\n\n{GONE}\n", False),
        ("CHANGELOG.md", f"## 0.9.5\n\n- {GONE}\n", False),
        ("CHANGELOG.md", f"## 1.2.0\n\n- {GONE}\n", False),
        ("CHANGELOG.md", f"## 1.1.0\n\n```\n{GONE}\n```\n", False),
        ("web/ui/README.md", f"## Upgrading\n\n{GONE}\n", False),
        ("vendor/lib/CHANGELOG.md", f"- {GONE}\n", False),
    ],
)
def test_what_was_added_between_the_tags(plan, upstream, name, text, fires):
    upstream.commit(tag="v1.0.0")
    upstream.commit({name: text}, "v1.1.0")
    assert warned(plan()) == (["--keep-legacy"] if fires else [])


def test_the_quote_the_link_and_the_users_line(plan, upstream):
    upstream.commit({"CHANGELOG.md": "## 1.0.0\n\n- `--port` is renamed.\n"}, "v1.0.0")
    text = f"## 1.1.0\n\n- Faster. {GONE}\n- A new page.\n\n## 1.0.0\n\n- `--port` is renamed.\n"
    upstream.commit({"CHANGELOG.md": text}, "v1.1.0")
    made = plan()
    warning, rest = (f for f in made["findings"] if f["rule"] == "upstream-note")
    assert "Faster" not in warning["message"] and "is removed." in warning["message"]
    assert f"{SOURCE}/src/tag/v1.1.0/CHANGELOG.md#L3" in warning["message"]
    file, line = warning["location"].values()
    assert "--keep-legacy" in Path(file).read_text().splitlines()[line - 1]
    assert rest["severity"] == "note" and "A new page" in rest["message"]
    assert made["programs"][0]["source"] == SOURCE


def test_a_patch_release_has_no_list(plan, upstream):
    upstream.commit(tag="v1.0.0")
    upstream.commit({"CHANGELOG.md": "- A new page.\n"}, "v1.0.1")
    assert "upstream-note" not in [finding["rule"] for finding in plan(new="1.0.1")["findings"]]


@pytest.mark.parametrize(
    ("message", "fires"),
    [
        ("feat!: stop reading WEB_CACHE_DIR", True),
        ("feat: a new cache\n\nBREAKING CHANGE: WEB_CACHE_DIR is relative now", True),
        ("fix: create WEB_CACHE_DIR", False),
    ],
)
def test_a_commit_that_is_marked(plan, upstream, message, fires):
    upstream.commit(tag="1.0.0", message="feat!: drop --keep-legacy")
    upstream.commit(message=message)
    upstream.commit(tag="1.1.0")
    assert warned(plan()) == (["WEB_CACHE_DIR"] if fires else [])


@pytest.mark.parametrize(("prefix", "fires"), [("web/v", True), ("web-", True), ("chart-", False)])
def test_the_tags_of_a_monorepo(plan, host, tmp_path_factory, monkeypatch, prefix, fires):
    url = "https://git.example.com/acme/all"
    own = Upstream(tmp_path_factory.mktemp("all") / "all", monkeypatch, url)
    own.commit(tag=f"{prefix}1.0.0")
    other = "- `--port` is removed."
    own.commit({"web/CHANGELOG.md": GONE, "other/CHANGELOG.md": other}, f"{prefix}1.1.0")
    assert warned(plan(source=url)) == (["--keep-legacy"] if fires else [])


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ({"a.go": 'flag.Bool("keep-legacy")'}, {"a.go": ""}, ["--keep-legacy"]),
        ({"a.go": 'os.Getenv("WEB_CACHE_DIR")'}, {"a.go": ""}, ["WEB_CACHE_DIR"]),
        ({"a.go": 'flag.Bool("keep-legacy")'}, {"a.go": "", "b.go": 'f("keep-legacy")'}, []),
        ({"a.go": 'flag.Bool("keep-legacy")'}, {"a.go": 'flag.Bool(mode + "-legacy")'}, []),
        ({"a.go": 'os.Getenv("WEB_CACHE_DIR")'}, {"a.go": 'os.Getenv("WEB_" + key)'}, []),
        ({"a.go": 'os.Getenv("WEB_CACHE_DIR")', "docs/a.md": "WEB_CACHE_DIR"}, {"a.go": ""}, []),
        ({"a.go": 'env:"WEB_CACHE_DIR"'}, {"a.go": 'env:"CACHE_DIR"'}, ["WEB_CACHE_DIR"]),
        ({"a.go": 'os.Setenv("WEB_CACHE_DIR", d)'}, {"a.go": ""}, []),
        ({"a_test.go": 'run("keep-legacy")'}, {"a_test.go": ""}, []),
        ({"a.go": 'label("port")'}, {"a.go": ""}, []),
    ],
)
def test_an_option_that_the_source_loses(plan, upstream, old, new, names):
    upstream.commit(old, "v1.0.0")
    upstream.commit(new, "v1.1.0")
    assert warned(plan(), "option-removed") == names


@pytest.mark.needs("helm")
def test_the_chart_names_the_source_and_the_values_the_place(cli, upstream):
    upstream.commit(tag="v1.0.0")
    upstream.commit({"UPGRADING.md": GONE}, "v1.1.0")
    for version in ("1.0.0", "1.1.0"):
        made = o.deployment(
            container={"image": f"127.0.0.1:1/a:{version}", "args": ["{{ .Values.flag }}"]}
        )
        chart(version, version, [made], appVersion=version, sources=[f"{SOURCE}/tree/main/chart"])
    values = write("values.yaml", "# mine\nflag: --keep-legacy\n")
    plan = cli.json("--from=./1.0.0", "--to=./1.1.0", f"--values={values}", "--online")
    assert plan.finding("upstream-note")["location"] == {"file": "values.yaml", "line": 2}


@pytest.mark.parametrize(
    ("path", "variable", "token"),
    [
        ("/repos/acme/web/releases", "GITHUB_SERVER_URL", "Bearer of-github"),
        ("/api/v4/projects/acme%2Fweb/releases", "CI_SERVER_URL", "Bearer of-gitlab"),
        ("/api/v4/projects/acme%2Fweb/releases", None, None),
        ("/api/v1/repos/acme/web/releases", None, None),
    ],
)
def test_releases_and_where_a_token_goes(
    plan, tmp_path_factory, monkeypatch, path, variable, token
):
    texts = {"v1.2.0": "- `--port` is removed.", "v1.0.5": GONE, "v1.0.0": "- `--port` is renamed."}
    with serving(Releases) as server:
        server.path, url = path, f"{server.url}/acme/web"
        key = "description" if "v4" in path else "body"
        server.releases = [{"tag_name": tag, key: text} for tag, text in texts.items()]
        own = Upstream(tmp_path_factory.mktemp("web") / "web", monkeypatch, url)
        for tag in ("v1.0.0", "v1.1.0"):
            own.commit(tag=tag)
        monkeypatch.setenv("GITHUB_TOKEN", "of-github")
        monkeypatch.setenv("GITLAB_TOKEN", "of-gitlab")
        if variable:
            monkeypatch.setenv(variable, server.url)
            monkeypatch.setenv("GITHUB_API_URL", server.url)
        assert warned(plan(source=url)) == ["--keep-legacy"]
    assert set(server.requests) == {token}


@pytest.mark.parametrize("form", ["{}", "file://{}", "ext::cat {}"])
def test_a_label_cannot_name_the_runners_disk(plan, upstream, form):
    upstream.commit(tag="v1.0.0")
    upstream.commit({"CHANGELOG.md": GONE}, "v1.1.0")
    made = plan(source=form.format(upstream.folder))
    assert "is not known" in made.finding("lookup-failed")["message"] and not made.alarms


def test_a_second_plan_needs_no_repository(plan, upstream):
    upstream.commit({"a.go": 'f("keep-legacy")'}, "v1.0.0")
    upstream.commit({"a.go": "", "CHANGELOG.md": GONE}, "v1.1.0")
    first = plan()
    upstream.remove()
    assert plan() == first and len(first.alarms) == 2


def test_when_the_time_is_up_the_plan_goes_on(plan, upstream, monkeypatch):
    monkeypatch.setattr(limits, "LOOK_UP_SECONDS", 0)
    made = plan()
    assert (
        made["verdict"] == "safe" and "not done within" in made.finding("lookup-failed")["message"]
    )


def test_upstreams_text_stays_text(plan, cli, upstream):
    upstream.commit(tag="v1.0.0")
    upstream.commit(
        {"CHANGELOG.md": "`--port` is removed ` @everyone &lt;script&gt; [a](b)"}, "v1.1.0"
    )
    assert warned(plan()) == ["--port"]
    words = ("plan", "--from=from.yaml", "--to=to.yaml", "--online")
    assert "removed ' @everyone <script> a`" in cli.run(*words, "--format=markdown").stdout
    assert "@everyone <script>" not in cli.run(*words, "--format=html").stdout


def test_a_sentence_that_the_old_guide_had_is_no_news(plan, upstream):
    step = "You must run the migration."
    upstream.commit({"UPGRADE.md": f"Stop it. {step}"}, "v1.0.0")
    upstream.commit({"UPGRADE.md": f"Stop every server. {step}"}, "v1.1.0")
    assert warned(plan()) == []


@pytest.mark.parametrize(("beside", "fires"), [([], True), ([o.crd()], False)])
def test_a_step_that_the_sync_takes(plan, upstream, beside, fires):
    upstream.commit(tag="v1.0.0")
    upstream.commit({"UPGRADE.md": "You need to update the CRDs."}, "v1.1.0")
    assert bool(warned(plan(beside=beside))) == fires


def test_a_key_of_the_config_map_that_a_flag_names(plan, upstream):
    upstream.commit(tag="v1.0.0")
    upstream.commit({"CHANGELOG.md": "These are removed:\n\n* rate-limit-host"}, "v1.1.0")
    assert warned(plan(beside=[o.config_map(**{"rate-limit-host": "a"})])) == ["rate-limit-host"]


@pytest.mark.parametrize("limit", ["NOTES_FILES", "PASSAGES", None])
def test_notes_that_were_read_only_in_part_say_so(plan, upstream, monkeypatch, limit):
    if limit:
        monkeypatch.setattr(limits, limit, 1)
    upstream.commit(tag="v1.0.0")
    upstream.commit({"CHANGELOG.md": GONE, "UPGRADE.md": "A new page."}, "v1.1.0")
    made = plan()
    said = [f["evidence"] for f in made["findings"] if f["rule"] == "lookup-failed"]
    assert warned(made) == ["--keep-legacy"]
    assert any(text.startswith("The notes") and "only 1" in text for text in said) == bool(limit)


def test_a_step_that_everyone_must_take_is_among_the_steps(plan, upstream):
    must = "The `web-drivers` chart must be installed before you upgrade."
    upstream.commit(tag="v1.0.0")
    upstream.commit({"UPGRADING.md": f"## 1.1.0\n\n{must}\n"}, "v1.1.0")
    (step,) = (step for step in plan()["steps"] if step["manual"])
    assert step["title"].endswith(
        "say: `The 'web-drivers' chart must be installed before you upgrade.`"
    )
