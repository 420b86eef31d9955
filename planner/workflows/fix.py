"""`planner pr --fix`: the proven edits of a pull request, as one commit on its branch."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from planner.common.errors import PlannerError
from planner.common.text import code
from planner.discovery.pull_request.sides import PullRequest
from planner.forges import ci
from planner.model.mended import Mended
from planner.model.review import Entry, Review
from planner.report.review.mended import fix_message
from planner.sources import commits, git
from planner.sources.draft import Draft
from planner.system.workspace import Workspace
from planner.workflows.mending import Mender, mending
from planner.workflows.options import Options


def fixed(
    review: Review,
    pull: PullRequest,
    options: Options,
    push: bool,
    review_of: Callable[[str | None], Review],
) -> Review:
    """The review of what the branch has afterwards: with the commit, or else with its patch."""
    labels = [entry.label for entry in review.entries if _has_edits(entry)]
    if not labels or ci.job().change.is_queued:
        return review
    side, (base, head) = pull.branch.head, pull.branch.commits
    # A plugin's command would get the branch's own scripts here.
    plugins = tuple(plugin for plugin in options.environment.plugins if not plugin.command)
    options = options._replace(environment=replace(options.environment, plugins=plugins))
    with Workspace() as workspace:
        draft = Draft.of_commit(side, head, workspace)
        with mending(draft, options, side, base, pull.settings.clusters[1]) as mender:
            for stage in (mender.move_values, mender.write_patches):
                _together_or_each(stage, labels, mender)
            if review.uncommitted:
                mender.notes.append("Your uncommitted edits were not mended.")
            mended = mender.result()
        if not mended.files:
            return replace(_tried(review), mended=mended)
        root = draft.original.root
        try:
            commit = commits.commit_on(root, head, draft.after, fix_message(mended), workspace)
        except PlannerError as error:
            return replace(review, mended=replace(mended, withheld=code(error)))
    after = review_of(commit)
    if why := _land(pull, commit, push):
        return replace(review, mended=_withheld(mended, why, after))
    after = _tried(review_of(None) if review.uncommitted else after)
    return replace(after, mended=replace(mended, commit=commit, shows_diff=False))


def _tried(review: Review) -> Review:
    """Its plans do not name `--fix` as the next command."""
    entries = (replace(e, plan=e.plan and replace(e.plan, arguments=None)) for e in review.entries)
    return replace(review, entries=tuple(entries))


def _has_edits(entry: Entry) -> bool:
    plan = entry.plan
    return entry.status != "removed" and bool(plan and (plan.values_diff or plan.has_patches))


def _together_or_each(
    stage: Callable[[Sequence[str]], None], labels: Sequence[str], mender: Mender
) -> None:
    """One that cannot be edited does not hold the others up."""
    try:
        stage(labels)
    except PlannerError as error:
        if len(labels) == 1:
            mender.notes.append(f"{code(labels[0])} was not mended: {code(error)}")
        for label in labels if len(labels) > 1 else ():
            _together_or_each(stage, [label], mender)


def _withheld(mended: Mended, why: str, after: Review) -> Mended:
    note = f"With that patch, the verdict is: {after.verdict}."
    return replace(mended, withheld=why, notes=(*mended.notes, note))


def _land(pull: PullRequest, commit: str, push: bool) -> str:
    """Puts the commit on the branch. Returns why not, if it does not."""
    job, side, head = ci.job(), pull.branch.head, pull.branch.commits[1]
    assert side.checkout is not None
    root, branch = side.checkout.root, job.change.branch or side.checkout.branch
    is_checked_out = git.commit_of(root, "HEAD") == head
    if job.change.is_fork and (push or not is_checked_out):
        return "the branch is a fork's"
    if job.is_running and commits.is_by(commits.bot(), root, head):
        return "the last commit is the planner's already, and CI must not loop"
    if not is_checked_out and not (push and job.change.branch and job.change.head == head):
        return "the branch is not checked out"
    if push and (why := _push(pull, commit, branch)):
        return why
    try:
        if is_checked_out:
            commits.fast_forward(root, commit)
    except PlannerError as error:
        if not push:
            return f"the checkout cannot take it: {code(error)}"
    return ""


def _push(pull: PullRequest, commit: str, branch: str) -> str:
    job, side, head = ci.job(), pull.branch.head, pull.branch.commits[1]
    assert side.checkout is not None
    if not branch or branch in (side.target_branch, side.checkout.default_branch):
        return "it pushes only to a pull request's own branch"
    root = side.checkout.root
    try:
        remote = commits.Remote(root, side.checkout.branch, job.login)
        tip = remote.tip(branch)
        # Outside CI, the user may not have pushed their last commits yet.
        if tip != head and (job.is_running or (tip and not git.contains(root, head, tip))):
            return "the branch has moved"
        remote.push(commit, branch)
    except PlannerError as error:
        return f"it could not be pushed: {code(error)}"
    return ""
