"""A document's passages, each with the headings above it."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

_LONGEST = 2000
#: Such as `**Breaking changes:**`, above a list.
_LABEL = re.compile(r".*:[*_]*|[*_]{2}[^.]{1,80}[*_]{2}")
#: What MkDocs, Docusaurus and GitHub put in front of a warning.
_BOX = re.compile(r"""^(!!!|:::|\?\?\?) *\w*( +"[^"]*")?|^\[![A-Z]+\]|:::$|\{\{[<%].*?[>%]\}\}""")


class Block(NamedTuple):
    #: Still in Markdown.
    source: str
    above: tuple[str, ...]
    line: int


@cache
def _parser(is_inline: bool) -> MarkdownIt:
    """Indented text is mostly the inside of a box, and no code."""
    parser = MarkdownIt("commonmark").enable("table").disable(["code", "html_block"])
    return parser if is_inline else parser.disable("inline")


def as_markdown(text: str, name: str) -> str:
    """The headings of AsciiDoc and of reStructuredText. The rest of them reads well enough."""
    if name.endswith(".adoc"):
        return re.sub(r"(?m)^=+(?= )", lambda found: "#" * len(found[0]), text)
    if name.endswith(".rst"):
        return re.sub(r"(?m)^[~^]{3,}$", "---", text).replace("``", "`")
    return text


def blocks(text: str) -> Iterator[Block]:
    """Paragraphs, items of lists and rows of tables. What leads into a list counts as a heading."""
    headings: dict[int, str] = {}
    #: By depth of nesting, the last paragraph.
    leads: dict[int, str] = {}
    tokens, row = _parser(False).parse(text), list[str]()
    for opening, token in pairwise(tokens):
        line = opening.map[0] + 1 if opening.map else 0
        if opening.type == "tr_open":
            row = [str(line)]
        elif opening.type == "tr_close":
            yield Block(" | ".join(row[1:])[:_LONGEST], (*headings.values(),), int(row[0]))
        if token.type != "inline":
            continue
        source = _BOX.sub("", " ".join(token.content.split()))[:_LONGEST].strip()
        if opening.type == "heading_open":
            level = int(opening.tag[1:])
            headings, leads = (
                {n: h for n, h in headings.items() if n < level} | {level: plain(source)},
                {},
            )
        elif opening.type != "paragraph_open":
            row.append(source)
        elif source:
            leads = {depth: lead for depth, lead in leads.items() if depth < token.level}
            yield Block(source, (*headings.values(), *leads.values()), line)
            if token.level > 1 or _LABEL.fullmatch(source):
                leads[token.level] = source[-200:]


def plain(source: str) -> str:
    """Without links, emphasis and HTML. Code keeps its backticks."""
    parts = _parser(True).parseInline(source)[0].children or ()
    words = (
        f"`{p.content}`" if p.type == "code_inline" else p.content
        for p in parts
        if p.type in ("text", "code_inline")
    )
    return " ".join("".join(words).split())
