"""Which passages concern a user."""

import pytest

from planner.analysis.programs.announcements import Setup, concerns, required_step
from planner.model.programs import Origin, Passage
from planner.upstream import markdown

SETUP = Setup(
    frozenset(["--default-targets", "--port", "APP_SCAN_SCHEDULE", "DEBUG"]),
    frozenset(["storage", "max_age", "ipAllowList", "name", "tls"]),
)


def passage(text, origin=Origin.LOG):
    *_, last = markdown.blocks(text)
    return Passage(markdown.plain(last.source), tuple(map(markdown.plain, last.above)), origin, "")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("`--port` is removed.", "--port"),
        ("Drop support for `DEBUG`.", "DEBUG"),
        ("Rename ScanSchedule to Scanner.Schedule", "APP_SCAN_SCHEDULE"),
        ("The flag `store.max-age` is removed.", "max_age"),
        ("`storage.tls` is no longer read.", "storage.tls"),
        ("Renaming IPAllowList", "ipAllowList"),
        ("**BREAKING** Improve default targets", "--default-targets"),
        ("### Breaking changes\n\n- `max_age` is in seconds.", "max_age"),
        ("These were removed in this release:\n\n- `max_age`", "max_age"),
        ("| old | new |\n|-|-|\n| `max_age` | renamed |", "max_age"),
        ("This removes the following options:\n\n- `storage`", "storage"),
        ("The deprecated `--port` is removed.", "--port"),
        ("`--port` is deprecated, and will be removed.", None),
        ("Add `--port-range`, and remove `--old-port`.", None),
        ("`--port` takes a name too. The old page is removed.", None),
        ("### Bug fixes\n\n- `max_age` no longer overflows.", None),
        ("A non-breaking change to `--port`.", None),
        ("Remove the port and the `name` from the page.", None),
        ("BREAKING: remove the default value of `--port`.", None),
        ("BREAKING: `--port` is now required.", None),
    ],
)
def test_a_name_of_the_users_in_a_breaking_passage(text, name):
    assert list(concerns(passage(text), SETUP)) == ([name] if name else [])


@pytest.mark.parametrize(
    ("text", "origin", "is_step"),
    [
        ("The drivers chart must be installed, or mounts fail.", Origin.GUIDE, True),
        ("First install the new CRDs.", Origin.GUIDE, True),
        ("Before upgrading, you must run the migration.", Origin.LOG, True),
        ("feat!: require a list of hosts", Origin.COMMIT, True),
        ("feat!: require Go 1.24", Origin.COMMIT, False),
        ("If you use LDAP, you must migrate your users.", Origin.GUIDE, False),
        ("Take a backup before upgrading.", Origin.GUIDE, False),
        ("A plugin has to run in its own pod.", Origin.LOG, False),
    ],
)
def test_a_step_that_everyone_must_take(text, origin, is_step):
    assert bool(required_step(passage(text, origin))) == is_step
