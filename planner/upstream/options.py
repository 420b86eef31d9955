"""The flags and variables that the old source reads, and that the new one has nowhere."""

import re
from collections.abc import Callable, Iterable, Mapping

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
    wanted = [n for n in names if len(n.lstrip("-")) > 2 and not _OF_LIBRARIES.fullmatch(n)]
    before = _texts(_changed(clone.old, clone.new, _is_own_code) if wanted else {}, clone, asking)
    files = {name: _file_that_reads(name, before) for name in wanted}
    suspects = {name for name in wanted if files[name]}
    after = _texts(_changed(clone.new, clone.old, _is_code) if suspects else {}, clone, asking)
    suspects -= {n for n in suspects if _has(n, after) or _is_built(n, before, after)}
    return {name: files[name] for name in _nowhere(suspects, clone, asking)} if suspects else {}


def _nowhere(suspects: set[str], clone: Clone, asking: Asking) -> list[str]:
    source = _texts(_changed(clone.new, {}, _is_code), clone, asking)
    left = sorted(n for n in suspects if not _has(n, source) and not _has_prefix(n, source))
    # A variable that the manual still tells of is read by a library.
    variables = [name for name in left if not name.startswith("-")]
    manual = _texts(_changed(clone.new, {}, _is_manual) if variables else {}, clone, asking)
    return [name for name in left if name not in variables or not _has(name, manual)]


def _changed(
    own: Mapping[str, Blob], other: Mapping[str, Blob], wanted: Callable[[str], bool]
) -> dict[str, Blob]:
    return {name: blob for name, blob in own.items() if blob != other.get(name) and wanted(name)}


def _is_manual(name: str) -> bool:
    return bool(DOCUMENT.search(name)) and not is_notes(name)


def _is_own_code(name: str) -> bool:
    return _is_code(name) and not _LIBRARIES.search(name)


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
