"""Renders that are kept between runs, under a key that holds all that decides them.

A render may hold secrets, so it is encrypted with that key, of which the cache has only a hash.
Whoever can read an entry has all its inputs, and could render it anyway.
"""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from planner.model.not_checked import NotChecked, Reason
from planner.system import cache
from planner.system.go_programs import build_of
from planner.system.workspace import Workspace

if TYPE_CHECKING:
    from nacl.secret import SecretBox

_LARGEST = 2**23
#: Such an error comes from the machine or the network, and not from the input.
_MAY_PASS = re.compile(
    r"(?i)://|no space|too many open|cannot allocate|input/output|permission denied|temporarily"
    r"|quota exceeded|read-only file|timed? ?out|signal:|^exit code"
)


class Output(NamedTuple):
    text: str
    notes: tuple[NotChecked, ...] = ()
    #: The lines of its error, if the program refuses the input.
    complaint: Sequence[str] = ()


def key_for(
    program: str, content: str, given: Sequence[str], workspace: Workspace
) -> tuple[str, ...] | None:
    """None if something that is not known could decide the render."""
    build = workspace.once(("build of", program), partial(build_of, program)).checksum
    return ("render", cache.own_code(), build, content, *given) if build and content else None


def made(key: tuple[str, ...] | None, make: Callable[[], Output], workspace: Workspace) -> Output:
    """What an earlier run kept, or else what `make` gives. Without a key, nothing is kept."""

    def find_or_make(key: tuple[str, ...]) -> Output:
        if (output := _find(key)) is None:
            _keep(key, output := make())
        return output

    return workspace.once(key, partial(find_or_make, key)) if key else make()


def _find(key: tuple[str, ...]) -> Output | None:
    from nacl.exceptions import CryptoError

    with suppress(TypeError, ValueError, KeyError, CryptoError):
        sealed = base64.b64decode(cache.answer(key, cache.KEPT_SECONDS))
        text, notes, complaint = json.loads(zlib.decompress(_cipher(key).decrypt(sealed)))
        own = tuple(NotChecked(Reason[name], *rest) for name, *rest in notes)
        return Output(text, own, complaint)
    return None


def _keep(key: tuple[str, ...], output: Output) -> None:
    if len(output.text) <= _LARGEST and not _MAY_PASS.search(" ".join(output.complaint)):
        notes = [(note.reason.name, *note[1:]) for note in output.notes]
        plain = json.dumps([output.text, notes, output.complaint])
        sealed = _cipher(key).encrypt(zlib.compress(plain.encode(), 1))
        cache.keep_answer(key, base64.b64encode(sealed).decode())


def _cipher(key: tuple[str, ...]) -> "SecretBox":
    from nacl.secret import SecretBox

    return SecretBox(hashlib.sha256(ascii(key).encode()).digest())
