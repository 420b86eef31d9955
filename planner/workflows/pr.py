"""`planner pr`: plans every Application that a branch affects, and tells the forge."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.common.errors import PlannerError
from planner.discovery.pull_request import branch
from planner.discovery.pull_request.lines import changed_lines
from planner.discovery.pull_request.rollouts import rollouts
from planner.discovery.pull_request.settings import not_yet_counting, read_settings
from planner.discovery.pull_request.sides import PullRequest
from planner.forges import ci
from planner.load.context import context_for
from planner.model.plan import PlanPolicy
from planner.model.review import Review
from planner.model.verdict import Gate
from planner.planning.not_checked import unused
from planner.report.review.comment import as_markdown
from planner.report.review.on_lines import as_annotations
from planner.sources import commits, git
from planner.sources.repositories import Checkout
from planner.system.workspace import Workspace
from planner.workflows.options import Flags, Scope, as_arguments, options_for
from planner.workflows.pr_entries import plan_affected

_SUMMARY_BYTES = 2**20


def sides_for(base: str | None, head: str | None, to_fix: bool) -> tuple[str, str | None]:
    """CI may have checked out the base, or a merge commit that no branch has."""
    job, checkout = ci.job(), Checkout.around(Path.cwd())
    if not (base := base or job.change.base):
        raise PlannerError("give --base, the branch that the pull request goes into")
    if not checkout or not job.change.head or head not in (None, "HEAD"):
        return base, head
    root, own = checkout.root, job.change.head
    if git.contains(root, "HEAD", own) and (checkout.branch or not to_fix):
        return base, head
    if not git.commit_of(root, own):
        commits.Remote(root, "", job.login).fetch(job.change.head_ref)
    return base, own


def review(
    flags: Flags, base: str, head: str | None, scope: Scope, fix: bool = False, push: bool = False
) -> Review:
    """With no `head`, that is the work tree."""
    with Workspace() as workspace:
        # The merge base and the head, and the base's planner.yaml: the branch's is not trusted.
        job = ci.job()
        urls = tuple(filter(None, (*scope.urls, job.repository_url)))
        sides = branch.read(base, head, urls, job.change.target_branch, workspace)
        settings = read_settings(sides, flags.get("clusters"))
        options = options_for(flags, Gate.PULL_REQUEST, settings.config)
        environment = replace(options.environment, clusters=None)  # Each side has its own.
        context = context_for(environment, options.repository, sides.head, settings.clusters[0])

        pull = PullRequest(sides, settings, context, scope.applications)
        result = _review(pull, options.policy, flags, scope)
        if not fix:
            return result
        from planner.workflows.fix import fixed

        again = partial(review, flags, base, scope=scope)
        return fixed(result, pull, options._replace(environment=environment), push, again)


def _review(pull: PullRequest, policy: PlanPolicy, flags: Flags, scope: Scope) -> Review:
    # Plan the Applications that differ between the two sides.
    entries, broken = plan_affected(pull, policy, as_arguments(flags), scope.shard)
    findings = [f for entry in entries if entry.plan for f in entry.plan.findings]
    places = (finding.hazard.location for finding in findings)
    notes = list(not_yet_counting(pull.settings.new_acceptances, findings))
    result = Review(
        tuple(entries),
        tuple(notes),
        scope.shard,
        gaps=tuple(broken),
        uncommitted=pull.uncommitted(),
        changed_lines=changed_lines((at.file for at in places if at), pull.branch),
    )
    if scope.shard and not scope.shard.is_first:
        return result

    # Say what those plans do not cover, and where else their charts run.
    notes += pull.passed_over()
    if scope.is_whole and not any(entry.error for entry in entries):
        notes += unused(pull.settings.new_acceptances, findings)
    return replace(
        result,
        entries=(*entries, *pull.not_planned(entries)),
        not_checked=tuple(notes),
        unread_files=pull.unread_files,
        gaps=(*pull.gaps, *broken),
        rollouts=tuple(rollouts(pull)),
    )


def comment_limit(key: str) -> int:
    """In bytes, with room for the marker."""
    return ci.job().comment_bytes - len(key.encode()) - 64


def tell_the_job(result: Review, verdict_file: str | None) -> str:
    """Returns the annotations, for its log."""
    job = ci.job()
    if summary := ci.summary_file():
        with summary.open("ab") as file:
            file.write(as_markdown(result, _SUMMARY_BYTES - file.tell()).encode(errors="replace"))
    if verdict_file:
        with Path(verdict_file).open("a") as text:
            text.write(f"verdict={result.verdict}\n")
    return as_annotations(result) if job.takes_annotations else ""


def comment(result: Review, key: str, page: str | None) -> str:
    """Says what it did. A pull request that affects nothing gets no new comment."""
    from planner.forges import comments

    if ci.job().change.is_queued:
        return "Did not comment: a merge queue has no pull request."
    text = as_markdown(result, comment_limit(key), page)
    is_wanted = bool(result.entries) or result.verdict != "safe"
    return comments.post(ci.forge(), comments.marker(key, result.shard), text, create=is_wanted)
