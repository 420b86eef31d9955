"""ApplicationSets whose controller may not update or delete their Applications."""

from collections.abc import Iterator

from planner.argocd.application_set import policy_of_set
from planner.argocd.installation import Installation
from planner.common.text import code
from planner.discovery.members import Fleet
from planner.model.not_checked import NotChecked, Reason
from planner.yamlio.fields import string


def hold_back(base: Fleet, head: Fleet, argocd: Installation) -> Iterator[NotChecked]:
    """Puts the Applications that stay as they are into `head`, and says so of each."""
    policies = {string(s, "metadata", "name"): policy_of_set(s, argocd) for s in head.sets}
    made = {(m.application.set_name, m.application.name): n for n, m in enumerate(head.members)}
    for old in base.members:
        name, owner = old.application.name, old.application.set_name
        policy, place = policies.get(owner, "sync"), made.get((owner, name))
        if place is None and policy in ("create-only", "create-update"):
            head.members.append(old)
            what = "is no longer generated, and is not deleted"
        elif place is not None and policy in ("create-only", "create-delete"):
            if head.members[place].application.body == old.application.body:
                continue
            head.members[place], what = old, "is not updated, so its change was not planned"
        else:
            continue
        message = f"Application {code(name)} {what}: the policy of {code(owner)} is {code(policy)}."
        yield NotChecked(Reason.HELD_BACK, message)
