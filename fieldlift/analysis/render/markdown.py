"""Render a Document as Markdown, for report.md and `fieldlift report`."""

from collections.abc import Iterable, Sequence

from fieldlift.analysis.document import (
    Answer,
    Block,
    Bullets,
    Document,
    Figures,
    Folded,
    Heading,
    ReportTable,
    Strong,
    Verbatim,
    meanings_of,
)


def document_markdown(document: Document) -> str:
    parts = {
        "Verdict": document.verdict,
        "Arms": [meanings_of(document.arms)] if document.arms else [],
        "Results": document.results,
        "Warnings and notes": document.caveats,
        "Parity": document.parity,
        "Figures": [f"{name}.png: {drawing.caption}" for name, drawing in document.figures.items()],
        "Methods": [document.methods] if document.methods else [],
        "Details": document.details,
        # This comes last, because `stats` reads a report's rates from its first table of seeds.
        "Tasks fixed and broken": document.changes,
    }
    body = [f"## {title}\n\n{as_markdown(blocks)}" for title, blocks in parts.items() if blocks]
    return as_markdown([f"# {document.title}", *map(Strong, document.alarms), *document.limits, *body])


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {text}"
        case Folded(title, blocks):
            return as_markdown([Heading(title), *blocks])
        case Strong(text):
            return f"**{text}**"
        case Bullets(intro, items):
            return "\n".join([intro, *(f"- {item}" for item in items)]).lstrip()
        case Answer(heading, _, _, paragraphs, details, command):
            pasted = [f"    {command}"] if command else []
            return as_markdown([Strong(f"{heading}."), *paragraphs, *details, *pasted])
        case Verbatim(_, text):
            return text
        case ReportTable(_, caption, header, rows):
            return f"{caption}\n\n{markdown_table(header, rows)}".lstrip()
    return block


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Columns are padded, so the table is also readable as plain text."""
    header, *rows = (list(map(_cell, row)) for row in [header, *rows])
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ":" for width in widths]
    lines = (" | ".join(map(str.rjust, row, widths)) for row in [header, rule, *rows])
    return "\n".join(f"| {line} |" for line in lines)


def _cell(cell: str) -> str:
    if isinstance(cell, Figures) and cell.is_bold:
        return f"**{cell.number}**" + cell.after.replace("*", "\\*")
    return " ".join(cell.splitlines()).replace("|", "\\|")
