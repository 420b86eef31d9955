"""Whatever the style of a file, `apply` changes nothing in it but the annotation."""

import difflib
import json
import stat
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from planner.yamlio import reader
from tests.support import objects as o
from tests.support.cli import write
from tests.support.properties import examples

# The Deployment needs the account, which the author put in a later wave.
ANNOTATIONS = [
    ["annotations:", f'>{o.WAVE}: "3"'],
    ["annotations:   # why", f">{o.WAVE}:    '3'   # late", ">owner: team"],
    ["annotations:", ">note: |", ">>two", ">>lines", "", ">helm.sh/hook-weight: '3'"],
    ["annotations:", ">helm.sh/hook-weight: '3'", ">note: >-", ">>folded", "", "# trailing"],
    ['annotations: {helm.sh/hook-weight: "3"}  # flow'],
    ["annotations: {", '>helm.sh/hook-weight: "3",', ">a: b }"],
    ["annotations:", ">helm.sh/hook-weight: '9'", "annotations:", ">helm.sh/hook-weight: '3'"],
]


@st.composite
def files(draw):
    step = " " * draw(st.sampled_from([1, 2, 4]))
    fields = draw(
        st.permutations(
            [["name:   'web'"], ["labels: {a: b}  # é"], draw(st.sampled_from(ANNOTATIONS))]
        )
    )
    metadata = ["metadata:", *(f">{line}" if line else "" for lines in fields for line in lines)]
    parts = draw(st.permutations([["apiVersion: v1"], ['kind:\t"ServiceAccount"'], metadata]))
    lines = [
        line.replace(">", step, len(line) - len(line.lstrip(">")))
        for part in parts
        for line in part
    ]
    if draw(st.booleans()):
        lines = [
            "apiVersion: v1",
            "kind: List",
            "items:",
            f"- {lines[0]}",
            *(f"  {line}" if line else "" for line in lines[1:]),
        ]
    other = "\n---\n".join(json.dumps(o.deployment(n, serviceAccountName="web")) for n in "ab")
    documents = draw(st.permutations(["\n".join(lines), f"# the user\n{other}", "# nothing"]))
    text = (
        draw(st.sampled_from(["", "---\n", "# top\n\n"]))
        + "\n--- # next\n".join(documents)
        + draw(st.sampled_from(["", "\n", "\n\n"]))
    )
    text = draw(st.sampled_from(["", "\ufeff"])) + text.replace(
        "\n", draw(st.sampled_from(["\n", "\r\n"]))
    )
    return text, "utf-16-le" if text.startswith("\ufeff") and draw(st.booleans()) else "utf-8"


def values(text):
    return [document.value for document in reader.documents(text.removeprefix("\ufeff"), "file")]


@examples(200)
@given(files())
def test_the_rest_of_a_file_stays_byte_for_byte(cli, file):
    before, encoding = file
    path = Path(write("to.yaml", before.encode(encoding)))
    path.chmod(0o640)
    cli.run("apply", "--to=to.yaml")
    after = path.read_bytes().decode(encoding)
    edits = [
        op
        for op in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if op[0] != "equal"
    ]
    added = "".join(after[start:end] for *_, start, end in edits)
    assert "".join(before[start:end] for _, start, end, *_ in edits) in ("", "3")
    assert sorted(set(added) - set(' ,\r\n:"')) == sorted(
        set("0" if o.WAVE in before else f"0{o.WAVE}")
    )
    assert ("\r" in before) == ("\r" in after) and after.count("\r") in (0, after.count("\n"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert cli.json("--to=to.yaml")["verdict"] == "safe"
    assert len(values(after)) == len(values(before))
