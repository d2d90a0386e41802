"""Lay out names beside their explanations, for the help and for `fieldlift list`."""

import shutil
import textwrap
from collections.abc import Mapping

NARROWEST, WIDEST = 60, 110
NAME_WIDTH = 24  # A longer name gets a line to itself.


def paragraph(text: str, start: str = "") -> str:
    """Wrap a text beside `start`. A flag is never split, and nor is a command in backticks."""
    width = min(WIDEST, max(NARROWEST, shutil.get_terminal_size().columns))
    parts = " ".join(text.split()).split("`")
    parts[1::2] = (part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts[1::2])
    lines = textwrap.wrap(
        "`".join(parts),
        width,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")


def section(heading: str, rows: Mapping[str, str]) -> str:
    lines = [paragraph(f"{heading}:")]
    for name, text in rows.items():
        if len(name) > NAME_WIDTH:
            lines.append(f"  {name}")
        beside = name if len(name) <= NAME_WIDTH else ""
        lines.append(paragraph(text, f"  {beside:{NAME_WIDTH}}  "))
    return "\n".join(lines)
