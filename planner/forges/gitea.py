"""The Actions of Gitea and of Forgejo, which set GitHub's variables and follow its API."""

from collections.abc import Mapping
from dataclasses import replace

from planner.forges import github
from planner.forges.forge import Forge, Job, token_in

#: Each reads only the first of its folders that exists, so a new one would hide the others.
JOB_FILE = github.JOB_FILE._replace(
    paths=(".gitea/workflows/planner.yml", *github.JOB_FILE.paths),
    to_do="In {}, replace `OWNER/planner` with the full URL that you host the planner at, and see "
    "that `runs-on` names a label of your runner. Then make its job `plan` a required check.",
)
FORGEJO_JOB_FILE = JOB_FILE._replace(paths=(".forgejo/workflows/planner.yml", *JOB_FILE.paths))
_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN")


def job(env: Mapping[str, str]) -> Job:
    own = github.job(env)
    return own._replace(
        is_running=own.is_running and bool(env.get("GITEA_ACTIONS") or env.get("FORGEJO_ACTIONS")),
        login=replace(own.login, token=token_in(env, *_TOKENS)),
        forge=_forge,
        takes_annotations=False,
    )


def _forge(env: Mapping[str, str]) -> Forge:
    name = "forgejo" if env.get("FORGEJO_ACTIONS") else "gitea"
    return replace(
        github.forge(env),
        api=(env.get("GITHUB_API_URL") or f"{env.get('GITHUB_SERVER_URL')}/api/v1").rstrip("/"),
        default_author=env.get("PLANNER_AUTHOR") or f"{name}-actions",
        token_variable=f"{name.upper()}_TOKEN",
        token=token_in(env, *_TOKENS),
        headers={},
    )
