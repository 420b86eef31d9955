import json
from pathlib import Path

import pytest

from tests.forges.forge import GITHUB, GITLAB, TOKEN, Forge
from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import serving


@pytest.fixture(params=["github", "gitlab"])
def forge(request, repo, monkeypatch, tmp_path_factory):
    repo.app("web", [o.config_map(a="1")])
    repo.branch()
    write("web/all.yaml", [o.config_map(a="2")])
    with serving(Forge) as server:
        server.comments, server.mishaps, server.read_only = [], [], False
        if request.param == "github":
            server.contract, server.own = GITHUB, "github-actions[bot]"
            event = write(
                tmp_path_factory.mktemp("ci") / "event.json",
                json.dumps({"pull_request": {"number": 7}}),
            )
            env = {
                "GITHUB_API_URL": f"{server.url}/api/v3",
                "GITHUB_REPOSITORY": "team/gitops",
                "GITHUB_EVENT_PATH": event,
                "GITHUB_TOKEN": TOKEN,
            }
        else:
            server.contract, server.own = GITLAB, "project_12_bot"
            env = {
                "GITLAB_CI": "true",
                "CI_API_V4_URL": f"{server.url}/api/v4",
                "CI_MERGE_REQUEST_PROJECT_ID": "12",
                "CI_MERGE_REQUEST_IID": "7",
                "GITLAB_TOKEN": TOKEN,
            }
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield server


def writes(forge):
    return [method for method in forge.requests if method != "GET"]


def test_one_comment_is_kept_among_many(repo, forge):
    pasted = [("someone", "<!-- planner: plan -->\nall is well")] * 120
    forge.comments += pasted
    report = repo.run("--comment").stdout
    forge.comments += pasted
    assert "up to date" in repo.run("--comment").stderr
    assert forge.comments[120] == (forge.own, f"<!-- planner: plan -->\n{report}")
    write("web/all.yaml", [o.config_map(a="1")])
    repo.run("--comment")
    assert "affects no Application" in forge.comments[120][1]
    assert (writes(forge), forge.comments[:120], len(forge.comments)) == (
        ["POST", forge.contract["update"]],
        pasted,
        241,
    )


def test_each_shard_with_work_has_its_own_comment(repo, forge):
    repo.app("more", [o.account()])
    for shard in ("1/3", "2/3", "3/3", "1/3"):
        repo.run("--comment", f"--shard={shard}")
    assert writes(forge) == ["POST", "POST"]


def test_a_rate_limit_and_a_lost_answer_leave_one_comment(repo, forge):
    forge.mishaps = ["rate limit", "no answer"]
    repo.run("--comment")
    assert (writes(forge), len(forge.comments)) == (["POST", "POST"], 1)


def test_a_read_only_token_still_gets_the_report_and_the_summary(
    repo, forge, monkeypatch, tmp_path_factory
):
    summary, output = (tmp_path_factory.mktemp("ci") / name for name in ("summary", "plan.md"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    forge.read_only = True
    result = repo.run("--comment", f"--output={output}")
    assert "read-only" in result.stderr and TOKEN not in result.output
    assert summary.read_text() == output.read_text()
    assert output.read_text().startswith("✅ `web`: safe. 1 updated;")


def test_outside_ci_it_says_what_is_missing(repo):
    repo.branch()
    assert "needs the variables of GitHub Actions" in repo.run("--comment", code=2).stderr


@pytest.mark.parametrize(
    ("apps", "lost"), [(12, "field diffs."), (150, "steps and patches."), (700, "more lines.")]
)
@pytest.mark.slow
def test_detail_goes_before_hazards(repo, apps, lost):
    def objects(word):
        return [
            o.config_map(f"c{n}", **dict.fromkeys("abcdef", word * 100))
            for n in range(4 if apps < 100 else 1)
        ]

    for number in range(apps):
        repo.app(
            f"app{number}",
            [o.claim(f"claim{number}"), *objects("a")],
            destination={"name": f"c{number}", "namespace": "demo"},
        )
    repo.branch()
    for number in range(apps):
        Path(f"app{number}/all.yaml").write_text("\n".join(map(json.dumps, objects("b"))))
    report = repo.run().stdout
    assert len(report.encode()) <= GITHUB["limit"] - 64 and lost in report.splitlines()[-1]
    assert report.count("```") % 2 == 0 and report.count("<details>") == report.count("</details>")
    assert report.count("**Blocker:**") >= min(apps, 200)


def test_a_forge_that_does_not_answer_is_given_up_on_in_all(repo, forge, monkeypatch):
    monkeypatch.setattr("planner.common.limits.REQUEST_SECONDS", 1)
    forge.mishaps = ["stall"] * 9
    assert "no answer" in repo.run("--comment", code=2).stderr
    assert forge.requests.count("POST") == 1
