"""What `planner init` says."""

import json
from collections.abc import Iterator

from planner.common.text import code, count, listing
from planner.model.setup import Setup
from planner.report import terminal
from planner.report.review import gaps


def as_text(setup: Setup, dry_run: bool) -> str:
    verb = "Would write" if dry_run else "Wrote"
    written = f"{verb} {listing(setup.written)}." if setup.written else "There is nothing to add."
    total = f"Found {count(setup.applications, 'Application')}"
    end = [f"{total}, and no gap. `planner check` plans them all."]
    if setup.gaps:
        end = [
            f"{total}, and {count(len(setup.gaps), 'gap')}:",
            *terminal.bullets(map(gaps.headline, setup.gaps)),
            "",
            "These lines close them. In planner.yaml, put each below its key if that is there:",
            "",
            *gaps.closing_lines(setup.gaps),
        ]
    read, to_do = terminal.bullets(_found(setup)), terminal.bullets(setup.to_do)
    renovate = [
        "If the job has `fix`, add this to Renovate's configuration, so that it still updates",
        "a branch that has the planner's commit:",
        "",
        f'  "gitIgnoredAuthors": {json.dumps([setup.commit_email])}',
    ]
    return terminal.joined(
        [terminal.section("Read", read), [written], terminal.section("To do", to_do), renovate, end]
    )


def _found(setup: Setup) -> Iterator[str]:
    argocd = setup.argocd
    for path, values in setup.roots.items():
        environments = f", for {count(len(values), 'environment')}" if values else ""
        yield f"The root {code(path)}{environments}."
    if argocd.versions:
        oldest = " Plans are made for the oldest." if len(argocd.versions) > 1 else ""
        yield f"Argo CD {listing(argocd.versions)}.{oldest}"
    else:
        yield "Argo CD's version was not found. Set `argocd-version` in planner.yaml."
    for name, cause in list(argocd.failures.items())[:1]:
        yield f"{code(name)} seems to install Argo CD, but does not render: {code(cause)}"
    if setup.clusters:
        names = listing(map(code, setup.clusters), 8)
        yield f"{count(len(setup.clusters), 'destination')}: {names}."
    if argocd.plugins:
        yield f"{count(len(argocd.plugins), 'plugin')}: {listing(map(code, argocd.plugins))}."
