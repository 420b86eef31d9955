"""The flags and variables that the old source reads, and that the new one has nowhere."""

import re
from collections.abc import Iterable, Mapping

from planner.common import limits
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.sources.blobs import Blob
from planner.upstream.asking import Asking
from planner.upstream.clone import Clone
from planner.upstream.notes import DOCUMENT, is_notes

_CODE = re.compile(
    r"\.(go|py|[cm]?[jt]s|rs|java|kt|scala|rb|cs|c|cc|cpp|h|php|exs?|erl|sh|lua|swift)$"
)
_NOT_THE_PROGRAM = re.compile(
    r"(?i)(^|/)(tests?|testdata|e2e|integration|__tests__|spec|hack|scripts|tools|examples?|docs?|contrib|\.\w+)/"
    r"|[._-](test|spec)\.\w+$|(^|/)test_"
)
_LIBRARIES = re.compile(r"(^|/)(vendor|node_modules|third_party)/")
#: Runtimes and common libraries read these, whether the program's own code names them or not.
_OF_LIBRARIES = re.compile(
    r"(?i:https?_proxy|no_proxy|all_proxy)|TZ|HOME|PATH|LANG|USER|TMPDIR|KUBECONFIG|GO[A-Z]+|PG[A-Z]+"
    r"|(AWS|AZURE|GOOGLE|GCE|OTEL|JAEGER|GRPC|SSL_CERT|KUBERNETES|JAVA|JVM|NODE|PYTHON|RUST|SENTRY|LC|XDG)_\w+"
    r"|-+(v|vmodule|(also)?logtostderr|stderrthreshold|log_\w+|kubeconfig|zap-[\w-]+)"
)
_COMMENT = re.compile(r"\s*(//|#(?!\[)|\*|/\*)")
_WRITES = re.compile(r"(?i)set_?env|putenv|printf|errorf|\blog\w*\.|\bName: ")


def removed(names: Iterable[str], clone: Clone, asking: Asking) -> dict[str, str]:
    """Each with a file that had it. Most of the source is fetched only if there is a suspect."""
    wanted = [
        name for name in names if len(name.lstrip("-")) > 2 and not _OF_LIBRARIES.fullmatch(name)
    ]
    own = (name for name in clone.old if _is_code(name) and not _LIBRARIES.search(name))
    changed = [name for name in own if clone.old[name] != clone.new.get(name)] if wanted else []
    before = _texts({name: clone.old[name] for name in changed}, clone, asking)
    suspects = {name: file for name in wanted if (file := _file_that_reads(name, before))}
    fresh = {n: blob for n, blob in clone.new.items() if _is_code(n) and blob != clone.old.get(n)}
    after = _texts(fresh, clone, asking) if suspects else {}
    suspects = {
        n: f for n, f in suspects.items() if not _has(n, after) and not _is_built(n, before, after)
    }
    if not suspects:
        return {}
    rest = _texts(
        {n: b for n, b in clone.new.items() if _is_code(n) and n not in fresh}, clone, asking
    )
    suspects = {
        name: file
        for name, file in suspects.items()
        if not _has(name, rest) and not _has_prefix(name, after | rest)
    }
    # A variable that the manual still tells of is read by a library.
    manual = {n: b for n, b in clone.new.items() if DOCUMENT.search(n) and not is_notes(n)}
    has_variable = any(not name.startswith("-") for name in suspects)
    told = _texts(manual, clone, asking) if has_variable else {}
    return {n: file for n, file in suspects.items() if n.startswith("-") or not _has(n, told)}


def _is_code(name: str) -> bool:
    return bool(_CODE.search(name)) and not _NOT_THE_PROGRAM.search(name)


def _texts(files: Mapping[str, Blob], clone: Clone, asking: Asking) -> dict[str, str]:
    if len(files) > limits.SOURCE_FILES:
        raise PlannerError(f"it has more than {limits.SOURCE_FILES} source files")
    read = clone.read(files.values(), asking)
    found = {blob: decode(data) for blob, data in read if len(data) <= limits.SOURCE_BYTES}
    return {name: found[blob] for name, blob in files.items() if blob in found}


def _file_that_reads(name: str, texts: Mapping[str, str]) -> str:
    """A flag must be declared there by its quoted name. A plain word must stand near `flag`."""
    own = re.escape(name.lstrip("-"))
    form = (
        rf"""["'`](?:--?)?{own}["'`,=]"""
        if name.startswith("-")
        else rf"""["'`]{own}["'`,]|env\.{own}\b|\$\{{?{own}\b"""
    )
    is_word = name.lstrip("-").isalpha()
    for file, text in ((file, text) for file, text in texts.items() if name.lstrip("-") in text):
        for line in filter(re.compile(form).search, text.splitlines()):
            is_plausible = not is_word or re.search("(?i)flag|option|argument|env", line)
            if is_plausible and not _COMMENT.match(line) and not _WRITES.search(line):
                return file
    return ""


def _has(name: str, texts: Mapping[str, str]) -> bool:
    """Also as an identifier, from which a library may make the flag's name."""
    own = name.lstrip("-")
    forms = {own, own.replace("-", "_")} if name.startswith("-") else {own}
    edges = ("[\"'`-]", "[\"'`,= ]") if own.isalpha() else (r"(?<![\w.])(?<!\w-)", r"(?![\w-])")
    patterns = {form: re.compile(f"{edges[0]}{re.escape(form)}{edges[1]}") for form in forms}
    return any(
        form in text and patterns[form].search(text) for text in texts.values() for form in forms
    )


def _is_built(name: str, before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    """Whether the new code has come to quote its end, as in `prefix + "-timeout"`."""
    parts = re.findall("[a-z0-9]+", name.lower())
    whole, *ends = ("[._-]?".join(parts[start:]) for start in range(max(len(parts), 1)))
    ends = ends or [whole]
    pattern = re.compile(
        rf"""(?i)["'`](?:{whole}|(?:%s|\$?\{{\w*\}}|[._-])[._-]?(?:{"|".join(ends)}))["'`,]"""
    )
    was, now = (
        {found for text in side.values() for found in pattern.findall(text)}
        for side in (before, after)
    )
    return bool(now - was)


def _has_prefix(name: str, texts: Mapping[str, str]) -> bool:
    """Whether the code makes the names of variables from this one's start, as in `"APP_" + key`."""
    starts = [name[: found.end()] for found in re.finditer("_", name)] if name.isupper() else []
    either = "|".join(map(re.escape, starts))
    pattern = re.compile(rf"""["'`]({either})(["'`]|\$?\{{|%s)""")
    return any(starts[0] in text and pattern.search(text) for text in texts.values() if starts)
