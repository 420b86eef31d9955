"""Whether the merge changes the Application object, or only the files that it reads."""

from planner.argocd.application import renders, revision_of
from planner.common import versions
from planner.load.target import UpgradeTarget
from planner.model.release import SpecChange


def spec_change(target: UpgradeTarget) -> SpecChange | None:
    """None if it only follows a branch, so that a refresh is all that it needs."""
    was, now = target.old.context.application, target.new.context.application
    if was is None or now is None:
        return None
    index, is_same = target.source_index, was.body.get("spec") == now.body.get("spec")
    revisions = [revision_of(source) for source in now.sources]
    if index is not None and target.versioned and target.versioned.has_revisions:
        # The file may have either version, as the merge is done or still to come.
        old, new, written = target.old.version, str(target.new.version), revisions[index]
        if old != new and (written in (old, new) or versions.is_exact(written)):
            return SpecChange((*now.source_path(index), "targetRevision"), new)
    for number, (before, after) in enumerate(zip(was.sources, revisions, strict=False)):
        if after and revision_of(before) != after:
            return SpecChange((*now.source_path(number), "targetRevision"), after)
    # Files that stand in for a source do not tell how it comes to change.
    is_unknown = any(at.stands_in for at in target.new.sources) and any(
        renders(source) and versions.parse_range(revision_of(source) or "HEAD")
        for source in now.sources
    )
    return None if is_same and not is_unknown else SpecChange()
