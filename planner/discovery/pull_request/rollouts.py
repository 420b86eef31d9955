"""Where else the charts that a pull request bumps run, and at which versions."""

from collections.abc import Iterator
from contextlib import suppress

from planner.common.errors import PlannerError
from planner.discovery.inputs import named_inputs, texts_of
from planner.discovery.members import DiscoveredApplication
from planner.discovery.pull_request.affected import Pair
from planner.discovery.pull_request.sides import PullRequest
from planner.discovery.releases import Upstream, releases_of
from planner.model.review import Placement, Rollout
from planner.sources import git
from planner.sources.repositories import root_of


def rollouts(pull: PullRequest) -> Iterator[Rollout]:
    base, head = pull.branch.base, pull.branch.head
    pairs = [pair for pair in pull.affected if pair.old and pair.new and pull.is_wanted(pair)]
    before = {id(pair.new): releases_of(pair.old.application, base) for pair in pairs if pair.old}
    bumped = _bumped(before, pairs, pull)
    if not bumped:
        return
    added = {id(pair.new) for pair in pull.affected if not pair.old}
    after = [(member, releases_of(member.application, head)) for member in pull.head.members]
    for chart, targets in sorted(bumped.items()):
        places = []
        for member, new in ((member, own[chart]) for member, own in after if chart in own):
            old = None if id(member) in added else before.get(id(member), {chart: new}).get(chart)
            since = _since(member, new, pull) if old == new and new in targets else ""
            places.append(Placement(pull.names.label(member), old, new, since))
        if len(places) > 1:
            yield Rollout(chart.name, tuple(sorted(places, key=lambda place: place.application)))


def _bumped(
    before: dict[int, dict[Upstream, str]], pairs: list[Pair], pull: PullRequest
) -> dict[Upstream, set[str]]:
    """Each with the versions that it goes to."""
    found: dict[Upstream, set[str]] = {}
    for pair in pairs:
        for chart, version in releases_of(pair.member.application, pull.branch.head).items():
            if before[id(pair.new)].get(chart, version) != version:
                found.setdefault(chart, set()).add(version)
    return found


def _since(member: DiscoveredApplication, version: str, pull: PullRequest) -> str:
    """By the files that have that version and that define it, or that it reads."""
    side, maker = pull.branch.base, pull.head.maker_of(member)
    own = [member.home] if member.in_file else []
    with suppress(PlannerError):
        own += named_inputs(maker, side) if maker else []
        own += named_inputs(member.application, side)
    root, checkout = root_of(side), side.checkout
    assert checkout is not None
    paths = [
        str(path.relative_to(root)) for path, text in texts_of(own, side).items() if version in text
    ]
    return git.day_of_last_change(checkout.root, side.own_tree.commit, version, paths)
