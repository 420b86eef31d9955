"""A pull request's text stays text, and its paths and values stay inside the checkout."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import chart, packaged

pytestmark = pytest.mark.needs("helm", "kustomize")
HOSTILE = (
    "@team `` ```\n/close\r\n</details><img src=x> [a](https://example.com) #1 | $(id) \x1b[31m"
)


def test_text_cannot_act_or_break_out(repo):
    def objects(name):
        return [o.claim(name), o.config_map(**{HOSTILE: name}), o.hook(o.namespace(HOSTILE))]

    repo.app(HOSTILE, source=o.folder_source("plain"), file="app.yaml")
    write("plain/all.yaml", objects(HOSTILE))
    repo.branch()
    write("plain/all.yaml", objects("other"))
    write(
        "planner.yaml",
        {"accept": [{"rule": "invalid-resource", "resource": "*", "reason": HOSTILE}]},
    )
    report = repo.run().stdout
    tokens = [child for token in MarkdownIt().parse(report) for child in token.children or [token]]
    assert (
        "@team" in report
        and "\x1b" not in report
        and not re.search("^ *?/close", report, re.MULTILINE)
    )
    assert not [t for t in tokens if t.type == "text" and re.search(r"@\w|#\d|://", t.content)]
    assert not [t for t in tokens if t.type in ("link_open", "image", "html_inline")]
    html = "".join(t.content for t in tokens if t.type == "html_block")
    assert set(re.findall(r"</?(\w+)", html)) == {"details", "summary"} and html.count(
        "<details"
    ) == html.count("</details")


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    write(folder / "private.yaml", [o.config_map("private", a="not-for-the-comment")])
    write(folder / "kustomization.yaml", {"resources": ["private.yaml"]})
    chart(folder, "1.0.0", [o.config_map("private")])
    return folder


def escapes(outside):
    up = "../" * 20 + str(outside)
    inflating = {"name": "shop", "releaseName": f"--post-renderer={outside}/run"}
    # The source, and the files to add.
    return {
        "path": (o.folder_source(up), {}),
        "values file": (o.folder_source("chart", helm={"valueFiles": [f"{up}/private.yaml"]}), {}),
        "file parameter": (
            o.folder_source(
                "chart", helm={"fileParameters": [{"name": "a", "path": f"{up}/private.yaml"}]}
            ),
            {},
        ),
        "second file parameter": (
            o.folder_source(
                "chart",
                helm={
                    "fileParameters": [
                        {"name": f"b={outside}/private.yaml,a", "path": "values.yaml"}
                    ]
                },
            ),
            {},
        ),
        "link": (o.folder_source("chart"), {"chart/templates/link.yaml": outside / "private.yaml"}),
        "linked folder": (o.folder_source("link"), {"link": outside}),
        "base": (o.folder_source("k"), {"k/kustomization.yaml": {"resources": [up]}}),
        "chart home": (
            o.folder_source("k"),
            {
                "k/kustomization.yaml": {
                    "helmGlobals": {"chartHome": str(outside.parent)},
                    "helmCharts": [{"name": outside.name}],
                }
            },
        ),
        "dependency": (
            o.folder_source("chart"),
            {
                "chart/Chart.yaml": {
                    "name": "a",
                    "version": "1.0.0",
                    "dependencies": [{"name": "shop", "repository": f"file://{up}"}],
                }
            },
        ),
        "local repository": (o.folder_source(".", repoURL=f"file://{outside}"), {}),
        "git option": (o.folder_source("chart", targetRevision=f"--output={outside}/ran"), {}),
        "repository option": ({"repoURL": "--help", "chart": "a", "targetRevision": "1.0.0"}, {}),
        "helm option": (
            o.folder_source("k"),
            {"k/kustomization.yaml": {"helmCharts": [inflating]}},
        ),
    }


@pytest.mark.parametrize("way", escapes(Path("/")))
def test_nothing_outside_the_checkout_is_reached(repo, outside, way):
    chart("chart", "1.0.0", [o.config_map(a="b")])
    repo.branch()
    source, more = escapes(outside)[way]
    repo.app("attempt", source=source)
    for name, content in more.items():
        Path(name).symlink_to(content) if isinstance(content, Path) else write(name, content)
    (entry,) = repo.entries(code=2).values()
    assert re.search("outside the|may not start with a dash|has a comma", entry["error"])
    assert "not-for-the-comment" not in str(entry) and not (outside / "ran").exists()


def test_the_token_does_not_reach_a_renderer(repo, monkeypatch, tmp_path_factory):
    spy = tmp_path_factory.mktemp("spy")
    for name in ("helm", "git"):
        write(spy / name, f'#!/bin/sh\nenv >> {spy}/{name}.env\nexec {shutil.which(name)} "$@"\n')
        (spy / name).chmod(0o755)
    repo.branch()
    repo.app("app", source=o.folder_source(chart("chart", "1.0.0", [o.config_map(a="b")])))
    repo.run()
    monkeypatch.setenv("PATH", f"{spy}:{os.environ['PATH']}")
    monkeypatch.setenv("GITHUB_TOKEN", "token-of-the-forge")
    repo.cli.run("pr", "--base=main")
    assert all(
        "token-of-the-forge" not in (spy / f"{name}.env").read_text() for name in ("helm", "git")
    )


def test_its_settings_only_accept_and_that_is_shown(repo):
    repo.app("db", [o.claim(), o.account()])
    write("planner.yaml", {"kube-version": "1.30"})
    repo.branch()
    write("db/all.yaml", [o.thing("batch/v1beta1", "CronJob", "old")])
    write(
        "planner.yaml",
        {
            "kube-version": "1.20",
            "accept": [
                {
                    "rule": "data-loss",
                    "resource": "/PersistentVolumeClaim/demo/data",
                    "reason": "Unused.",
                }
            ],
        },
    )
    shown = repo.run().stdout.partition("<details>")[0]
    assert (
        "1 finding newly accepted" in shown
        and "`PersistentVolumeClaim demo/data` will be deleted" in shown
    )
    assert "api-removed" in shown and "the base's setting was used" in shown


@pytest.mark.needs("helm", "kustomize")
@pytest.mark.parametrize("place", ["chart", "packed subchart", "helmCharts"])
@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
def test_a_values_schema_reads_no_other_file(repo, tmp_path_factory, place, keyword):
    outside = write(tmp_path_factory.mktemp("outside") / "a.json", '{"required": ["kept-outside"]}')
    template = json.dumps(o.account(), indent=1)
    repo.branch()
    folder = chart("web/charts/shop" if place == "helmCharts" else "web", "1.0.0", template)
    if place == "packed subchart":
        folder = chart(tmp_path_factory.mktemp("inner"), "1.0.0", "", name="inner")
    write(f"{folder}/values.schema.json", json.dumps({keyword: f"file://{outside}"}))
    if place == "packed subchart":
        packaged("web/charts", folder)
    elif place == "helmCharts":
        write("web/kustomization.yaml", {"helmCharts": [{"name": "shop", "releaseName": "a"}]})
    repo.app("web")
    plan = repo.entries()["web"]["plan"]
    assert "kept-outside" not in str(plan)
    assert ("values.schema.json" in str(plan["findings"])) == (keyword == "$ref")


@pytest.mark.needs("helm")
def test_a_values_schema_that_keeps_to_itself_is_checked(repo):
    repo.branch()
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a"}
    schema["definitions"] = {"a": {"required": ["size"]}}
    write(f"{chart('web', '1.0.0', '')}/values.schema.json", json.dumps(schema))
    repo.app("web")
    assert "size" in repo.entries(code=2)["web"]["error"]


def test_gits_reason_for_a_refusal_is_shown(repo, monkeypatch):
    repo.branch()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert "safe.directory" in repo.cli.error("pr", "--base=main")
