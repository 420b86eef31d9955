"""What could not be read of a repository, and what that could hide."""

from enum import Enum

from planner.common.records import record


class GapReason(Enum):
    UNREADABLE_FILE = "unreadable-file"
    UNEXPANDED_SET = "unexpanded-set"
    #: A root, or an app of apps.
    UNRENDERED_PARENT = "unrendered-parent"
    ABSENT_ROOT = "absent-root"
    NO_APPLICATIONS = "no-applications"
    UNMAPPED_PLUGIN = "unmapped-plugin"
    BROKEN_APPLICATION = "broken-application"


@record
class Gap:
    reason: GapReason
    #: A file, a root, `ApplicationSet/NAME` or an Application.
    name: str
    #: The cause, as an error says it.
    cause: str = ""
    #: The files that define it, and those that the Applications it hides may read. They are paths
    #: and globs from the top of the repository.
    own_files: tuple[str, ...] = ()
    hidden_files: tuple[str, ...] = ()
    #: As far as their names are known. A `*` stands for what a template fills in.
    applications: tuple[str, ...] = ()
    #: Those that the template of an ApplicationSet uses.
    parameters: tuple[str, ...] = ()
    #: The repositories that its generators read, which may be mirrors of this one.
    urls: tuple[str, ...] = ()
    #: Its generators' paths that match anything. They count only for a file that nothing reads.
    wildcards: tuple[str, ...] = ()
    #: In a pull request, only if the change reaches into it, or brings it.
    counts: bool = True
