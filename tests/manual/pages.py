"""Read the manual's pages: their code blocks, inline code, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARK = re.compile(r"<!--\s*(file|needs):\s*(.*?)\s*-->")
AN_EXTRA = "an extra"
NEEDS = ("a GPU", "a download", "a server", AN_EXTRA)


@dataclass(frozen=True)
class Block:
    where: str
    language: str
    text: str
    file: str | None = None  # the name that the reader is told to save it under
    needs: str | None = None  # why a reader may be unable to run it


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Yield each fenced block, with the marks that stand directly before it."""
    marks = {}
    for token in _tokens(page):
        if token.type == "html_block" and MARK.search(token.content):
            marks |= dict(MARK.findall(token.content))
        elif token.type == "fence":
            yield Block(f"{page.name}:{token.map[0] + 1}", token.info.strip(), token.content, **marks)
            marks = {}
        else:
            assert not marks, f"{page.name}: no code block follows {marks}"


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def inline_code(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    attributes = {"link_open": "href", "image": "src"}
    return [token.attrs[attributes[token.type]] for token in _inline(page) if token.type in attributes]


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    tokens = _tokens(page)
    counts = Counter()
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[place + 1].children)
            counts[re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")] += 1
    return {*counts, *(f"{name}-{number}" for name in counts for number in range(1, counts[name]))}
