"""Finds the Helm values that give a container its old image back."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from planner.kube.images import Image
from planner.model.values import Setting
from planner.render.helm.template import HelmRun
from planner.render.helm.values import leaf_paths, put_all
from planner.system.workspace import Workspace
from planner.values.chart.chart_keys import ChartKeys
from planner.values.map.trials import Budget, OutOfTrials, ValueTrials
from planner.values.texts import scalar
from planner.yamlio.fields import Body, FieldPath, get, has, overlay
from planner.yamlio.writer import as_text

_KEY = re.compile(r"(?i).*(tag|version|image)")
_MOST_TRIED = 6


def pinning(run: HelmRun, old: Image, new: Image, workspace: Workspace) -> tuple[Setting, ...]:
    """Empty unless a render shows that the new image goes and the old one comes."""
    trials = ValueTrials(run, Budget(), workspace)
    keys = ChartKeys(run.chart, workspace)
    effective = overlay(keys.defaults, trials.values)
    with suppress(OutOfTrials):
        for settings in islice(_guesses(effective, keys, old, new), _MOST_TRIED):
            render = trials.render(put_all(trials.values, settings), checked=False)
            fields = (field for field in (render.all if render else ()) if field.path == ("image",))
            images = {Image.parse(field.text) for field in fields}
            if new not in images and any(_is_old(image, old) for image in images):
                return settings
    return ()


def _is_old(image: Image, old: Image) -> bool:
    return (image.name, image.tag) == (old.name, old.tag) and image.digest in ("", old.digest)


def _guesses(
    values: Body, keys: ChartKeys, old: Image, new: Image
) -> Iterator[tuple[Setting, ...]]:
    """Keys that hold the new tag come first, then empty ones, which stand for `appVersion`."""

    def rank(key: FieldPath) -> tuple[bool, bool, int]:
        return not get(values, *key), new.name not in str(get(values, *key[:-1])), len(key)

    named = [key for key in {*leaf_paths(values), *keys.read} if _KEY.fullmatch(str(key[-1]))]
    for key in sorted(named, key=lambda key: (rank(key), str(key))):
        value = get(values, *key)
        text = scalar(value)
        tag = text.removeprefix("v").partition("@")[0]
        if text and Image.parse(text)[1:] == new[1:]:
            yield (Setting(key, text.removesuffix(f"@{new.digest}").replace(new.tag, old.tag)),)
        elif text and new.tag.removeprefix("v").startswith(tag):
            suffix = new.tag.partition(text)[2]
            yield (Setting(key, old.tag.removesuffix(suffix)), *_beside(key, values, old, new))
        elif (value in (None, "") or "{{" in text) and str(key[-1]).lower().endswith("tag"):
            yield (Setting(key, old.tag), *_beside(key, values, old, new))


def _beside(tag: FieldPath, values: Body, old: Image, new: Image) -> Iterator[Setting]:
    """A digest would win over the tag, and the old tag may be only in the old repository."""
    for name in ("digest", "sha", "repository"):
        key = (*tag[:-1], name)
        if not has(values, key) or not (text := as_text(get(values, *key))):
            continue
        if name != "repository" and text in new.digest:
            yield Setting(key, old.digest if ":" in text else old.digest.partition(":")[2])
        elif name == "repository" and old.repository != new.repository:
            registry = new.repository.removesuffix(text)
            yield Setting(key, old.repository.removeprefix(registry))
