"""`planner pr`: plans every Application that a branch affects, and tells the forge."""

from dataclasses import replace

from planner.discovery.pull_request import branch
from planner.discovery.pull_request.rollouts import rollouts
from planner.discovery.pull_request.settings import not_yet_counting, read_settings
from planner.discovery.pull_request.sides import PullRequest
from planner.forges import ci
from planner.load.context import context_for
from planner.model.review import Review
from planner.model.verdict import Gate
from planner.planning.not_checked import unused
from planner.report.review.comment import as_markdown
from planner.system.workspace import Workspace
from planner.workflows.options import Flags, Scope, as_arguments, options_for
from planner.workflows.pr_entries import plan_affected

_SUMMARY_BYTES = 2**20


def review(flags: Flags, base: str, head: str | None, scope: Scope) -> Review:
    """With no `head`, that is the work tree."""
    with Workspace() as workspace:
        # The merge base and the head, and the base's planner.yaml: the branch's is not trusted.
        sides = branch.read(base, head, (*scope.urls, *ci.urls()), ci.target_branch(), workspace)
        settings = read_settings(sides, flags.get("clusters"))
        options = options_for(flags, Gate.PULL_REQUEST, settings.config)
        environment = replace(options.environment, clusters=None)  # Each side has its own.
        context = context_for(environment, options.repository, sides.head, settings.clusters[0])

        # Find the Applications of both sides, and plan those that differ.
        pull = PullRequest(sides, settings, context, scope.applications)
        entries, broken = plan_affected(pull, options.policy, as_arguments(flags), scope.shard)
        findings = [f for entry in entries if entry.plan for f in entry.plan.findings]
        notes = list(not_yet_counting(settings.new_acceptances, findings))
        result = Review(
            tuple(entries),
            tuple(notes),
            scope.shard,
            gaps=tuple(broken),
            uncommitted=pull.uncommitted(),
        )
        if scope.shard and not scope.shard.is_first:
            return result

        # Say what those plans do not cover, and where else their charts run.
        notes += pull.passed_over()
        if scope.is_whole and not any(entry.error for entry in entries):
            notes += unused(settings.new_acceptances, findings)
        return replace(
            result,
            entries=(*entries, *pull.not_planned(entries)),
            not_checked=tuple(notes),
            unread_files=pull.unread_files(),
            gaps=(*pull.gaps, *broken),
            rollouts=tuple(rollouts(pull)),
        )


def comment_limit(key: str) -> int:
    """In bytes, with room for the marker."""
    return ci.comment_bytes() - len(key.encode()) - 64


def add_to_job_summary(result: Review) -> None:
    if path := ci.summary_file():
        with path.open("ab") as file:
            file.write(as_markdown(result, _SUMMARY_BYTES - file.tell()).encode(errors="replace"))


def comment(result: Review, key: str, page: str | None) -> str:
    """Says what it did. A pull request that affects nothing gets no new comment."""
    from planner.forges import comments

    text = as_markdown(result, comment_limit(key), page)
    is_wanted = bool(result.entries) or result.verdict != "safe"
    return comments.post(ci.forge(), comments.marker(key, result.shard), text, create=is_wanted)
