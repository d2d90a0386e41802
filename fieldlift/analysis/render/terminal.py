"""Render a Document's summary as plain text for a terminal."""

import re
from textwrap import fill

from fieldlift.analysis.document import Block, Bullets, Document, ReportTable, Verbatim
from fieldlift.analysis.render.markdown import as_markdown

WIDTH = 80
COMMAND = re.compile(r"`fieldlift [^`]*`")
KEPT_SPACE = "\0"  # stands for a space at which a line must not break


def summary_text(document: Document) -> str:
    top = "\n".join(map(_wrap, [document.title, *document.stamps]))
    text = "\n".join([top, "", *map(_block, [*document.summary, *document.caveats])])
    return re.sub(r"\n{3,}", "\n\n", text)


def _block(block: Block) -> str:
    if isinstance(block, ReportTable):
        return "\n".join(["", *table_lines(block), _wrap(block.caption), ""])
    if isinstance(block, Bullets):
        items = filter(None, [block.intro, *block.items])
        return "\n".join([*(_wrap(item, indent="  ") for item in items), ""])
    if isinstance(block, Verbatim):
        return f"{block.title} {block.text}"
    return _wrap(as_markdown([block]))


def _wrap(text: str, indent: str = "") -> str:
    """A command stays on one line, so that it can be pasted."""
    joined = COMMAND.sub(lambda command: command[0].replace(" ", KEPT_SPACE), text)
    wrapped = fill(joined, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return wrapped.replace(KEPT_SPACE, " ")


def table_lines(table: ReportTable) -> list[str]:
    """A name that does not fit beside its numbers gets a line to itself."""
    rows = [table.header, *table.rows]
    full = [row for row in rows if any(row[1:])]  # The other rows are headings.
    name_width, *widths = (max(map(len, column)) for column in zip(*full, strict=True))
    name_width = min(name_width, WIDTH - sum(width + 2 for width in widths))
    lines = []
    for name, *cells in rows:
        if not any(cells):
            lines.append(_wrap(name))
            continue
        start = name.ljust(name_width) if len(name) <= name_width else f"{name}\n{'':{name_width}}"
        lines.append("  ".join([start, *map(str.rjust, cells, widths)]))
    return lines
