"""The steps for a StatefulSet name each of its claims."""

import re

import pytest

from tests.support import objects as o

KEEP = o.account()
DELETING = {"whenDeleted": "Delete", "whenScaled": "Delete"}


def database(replicas, **fields):
    return o.changed(o.stateful_set(), spec__replicas=replicas, **fields)


def deleting(replicas):
    return database(replicas, spec__persistentVolumeClaimRetentionPolicy=DELETING)


def ordinals(text, sign):
    """Of the claims in the lines that have `sign`."""
    lines = [line for line in text.splitlines() if sign in line]
    return {int(number) for line in lines for number in re.findall(r"/data-db-(\d+)", line)}


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_each_volume_of_a_deleted_one_is_kept(cli, form):
    sides = cli.inputs([deleting(60), KEEP], [KEEP])
    assert ordinals(cli.run("plan", *sides, f"--format={form}").stdout, "Retain") == set(range(60))


@pytest.mark.parametrize(
    ("old", "new", "sign", "first"),
    [
        (deleting(300), deleting(55), "Retain", 55),
        (database(300), database(300, metadata__name="db-main"), "claimRef", 0),
        (
            database(300),
            database(300, spec__volumeClaimTemplates__0__spec=o.claim_spec("2Gi")),
            "2Gi",
            0,
        ),
    ],
    ids=["scaled down", "renamed", "grown"],
)
def test_each_claim_has_its_command(cli, old, new, sign, first):
    assert ordinals("\n".join(cli.plan([old], [new]).commands), sign) == set(range(first, 300))


def test_a_number_that_cannot_be_listed_is_refused(cli):
    said = cli.error("plan", *cli.inputs([deleting(2_000_000_000), KEEP], [KEEP]))
    assert "StatefulSet" in said and "more than the limit of 10,000 replicas" in said
