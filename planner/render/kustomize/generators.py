"""Generator plugins, such as KSOPS, that do not run here. The rest is built without them."""

from hashlib import sha256
from os.path import normpath
from pathlib import Path
from typing import NamedTuple

from planner.common.text import code
from planner.model.not_checked import NotChecked, Reason
from planner.render.kustomize.kustomization import FILE_NAMES, Inputs, read
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import leaves, string, strings

_ENABLING = "--enable-alpha-plugins"


class Generator(NamedTuple):
    #: Of the kustomization, and its entry under `generators`.
    folder: Path
    entry: str
    note: NotChecked


def left_out(used: Inputs, root: Path, argocds: str | None, flags: list[str]) -> list[Generator]:
    """None if our `flags` run them, or if Argo CD's build options are known not to."""
    if _ENABLING in flags or (argocds is not None and _ENABLING not in argocds):
        return []
    folders = sorted(path.parent for path in used.paths if path.name in FILE_NAMES)
    listed = (
        (folder, entry) for folder in folders for entry in strings(read(folder), "generators")
    )
    found = []
    for folder, entry in listed:
        if "\n" in entry or not (path := folder / entry).is_file():
            continue
        settings = [d.value for d in reader.documents(files.read_text(path), path.name)]
        if settings and all(string(one, "apiVersion") != "builtin" for one in settings):
            named = {Path(normpath(folder / str(v))) for _, v in leaves(settings)} & used.paths
            read_by_it = [one.read_bytes() for one in (path, *sorted(named)) if one.is_file()]
            note = NotChecked(
                Reason.UNREADABLE,
                f"What the generator plugin of {code(path.relative_to(root))} makes was left out.",
                "See that what it makes still has what the pods need.",
                sha256(repr(read_by_it).encode()).hexdigest(),
            )
            found.append(Generator(folder, entry, note))
    return found
