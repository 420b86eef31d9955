"""What `upgrade` and `pr --fix` wrote, or would have."""

from typing import NamedTuple

from planner.common.records import record
from planner.model.plan import Patch, ValueAction


class Edited(NamedTuple):
    """For one Application."""

    #: As `Entry.label`.
    application: str
    values: tuple[ValueAction, ...] = ()
    patches: tuple[Patch, ...] = ()
    has_sync_settings: bool = False


@record
class Mended:
    #: From the top of the repository.
    files: tuple[str, ...] = ()
    #: Without any secret.
    diff: str = ""
    edited: tuple[Edited, ...] = ()
    notes: tuple[str, ...] = ()
    commit: str = ""
    #: Why the edits are not in the user's files, or on the branch. Empty if they are.
    withheld: str = ""
    #: The user has not seen the diff in a commit of a pull request.
    shows_diff: bool = True
    #: What to do afterwards.
    then: tuple[str, ...] = ()
