"""The diff of a file, with no Secret's value in it."""

import difflib

from planner.kube.redaction import SecretRegister
from planner.yamlio import reader


def unified_diff(
    name: str, before: bytes | None, after: bytes | None, register: SecretRegister
) -> str:
    """Without context where the neighbouring lines could hold a Secret's value."""
    if name.endswith(".tgz"):
        return f"Binary file {name} is {'deleted' if after is None else 'written'}\n"
    old, new = (
        reader.checked_text(data or b"", name).splitlines(keepends=True) for data in (before, after)
    )
    risky = any("secret" in line.lower() or register.field(line) != line for line in old)
    old_name = "/dev/null" if before is None else f"a/{name}"
    new_name = "/dev/null" if after is None else f"b/{name}"
    lines = list(difflib.unified_diff(old, new, old_name, new_name, n=0 if risky else 3))
    shown = lines[:2]
    for line in lines[2:]:
        shown.append(line if line.startswith("@@") else line[0] + _hidden(line[1:], register))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in shown
    )


def _hidden(line: str, register: SecretRegister) -> str:
    """A line that is only one of the planner's annotations has nothing to hide."""
    is_annotation = line.strip().strip('"').startswith(("argocd.argoproj.io/", "helm.sh/hook"))
    if is_annotation and "}" not in line:
        return line
    return register.line(line.rstrip("\r\n")) + ("\n" if line.endswith("\n") else "")
