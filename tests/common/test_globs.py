import pytest

from planner.common import globs


@pytest.mark.parametrize(
    ("matches", "pattern", "taken", "left"),
    [
        (globs.matches, "*.io/*", "a.io/b/c", "a.IO/b"),
        (globs.matches, "{a,b}", "{a,b}", "a"),
        (globs.matches, "v[12]?", "v1a", "v3a"),
        (globs.matches_included, "{*.yml,*.yaml}", "deep/.a.yaml", "a.json"),
        (globs.matches_pathspec, "apps/*.json", "apps/a/b.json", "other/b.json"),
        (globs.matches_pathspec, "apps/**/c.json", "apps/a/b/c.json", "apps/c.json"),
        (globs.matches_pathspec, "{a,b}/*", "{a,b}/c", "a/c"),
        (globs.matches_pathspec, "apps", "apps/a/b.json", "apps.json"),
        (globs.matches_folder, "apps/**", "apps/a", "apps/a/b"),
        (globs.matches_path, "apps/*", "apps/.a", "apps/a/b"),
        (globs.matches_path, "apps/**/v.yaml", "apps/a/b/v.yaml", "v.yaml"),
    ],
)
def test_each_dialect(matches, pattern, taken, left):
    assert matches(taken, pattern) and not matches(left, pattern)
