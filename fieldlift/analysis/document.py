"""A report's content, independent of any output format. The modules in render/ turn it into files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from matplotlib.figure import Figure

from fieldlift.analysis.lift_chart import LiftChart, ShownArm
from fieldlift.analysis.stamps import Stamp

LONGEST_UNBROKEN = 45  # A table's cell with more characters is wrapped, as prose.


class Heading(NamedTuple):
    text: str


class Strong(NamedTuple):
    text: str


class Bullets(NamedTuple):
    intro: str
    items: Sequence[str]


class Verbatim(NamedTuple):
    """Text that is never wrapped. The page folds it away under the title."""

    title: str
    text: str


class Answer(NamedTuple):
    """Whether one memory helped, by how much and why."""

    heading: str
    finding: str | None  # "ahead" if it helped, and "behind" if it hurt
    meaning: str  # what the memory is
    paragraphs: Sequence[str]
    details: Sequence[str] = ()  # The page folds these and the command away.
    command: str = ""


class Figures(str):
    """A table's cell with a number and its interval. A format may set the two apart, or use this text."""

    number: str
    ends: Sequence[str]  # empty if there is no interval
    is_bold: bool
    after: str  # what follows the number
    link: str = ""  # where the number leads, on the page

    def __new__(cls, number: str, ends: Sequence[str], is_bold: bool = False, star: bool = False) -> Self:
        mark = "*" if star else ""
        interval = f" ({' to '.join(ends)})" if ends else ""
        after = mark + interval
        cell = super().__new__(cls, number + after)
        vars(cell).update(number=number, ends=ends, is_bold=is_bold, after=after)
        return cell


class Linked(str):
    """A table's cell in which the page turns some words into links. Other formats use the plain text."""

    parts: Sequence[tuple[str, str]]  # each run of words, with its link's target or ""

    def __new__(cls, *parts: tuple[str, str]) -> Self:
        cell = super().__new__(cls, "".join(words for words, _ in parts))
        cell.parts = parts
        return cell


def episode_link(seed: int, task: int, *arms: str) -> str:
    """Return the target of a link that opens a task on the page, with these arms side by side."""
    return "#episodes?" + urlencode({"seed": seed, "task": task, "arm": arms}, doseq=True)


@dataclass(frozen=True)
class ReportTable:
    """A row in which only the first cell has text is a heading for the rows below it."""

    name: str  # of its files in tables/; a table with no name is not saved
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, name: str, caption: str, rows: Iterable[Mapping[str, str]]) -> Self:
        """Build a table from one or more rows, each of which maps the column headings to its cells."""
        rows = list(rows)
        return cls(name, caption, list(rows[0]), [[row[heading] for heading in rows[0]] for row in rows])


def meanings_of(arms: Mapping[str, ShownArm]) -> Bullets:
    return Bullets("", [f"{arm.label}: {arm.meaning}" for arm in arms.values()])


def is_prose(cell: str) -> bool:
    return len(cell) > LONGEST_UNBROKEN


def is_heading_row(row: Sequence[str]) -> bool:
    return bool(row[1:]) and not any(row[1:])


class Folded(NamedTuple):
    """Blocks under a heading. The page shows only the heading, until the reader opens it."""

    title: str
    blocks: Sequence["Block"]


# A string is a paragraph.
Block = str | Strong | Heading | Bullets | Verbatim | Answer | ReportTable | Folded


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Folded):
            yield Heading(block.title)
            yield from unfolded(block.blocks)
        else:
            yield block


CsvTables = Mapping[
    str, Sequence[Any]
]  # rows of unrounded numbers (dictionaries or dataclasses), by file name


@dataclass(frozen=True)
class Drawing:
    """A figure. It has no title drawn in, so its caption must make sense alone."""

    draw: Callable[[Figure], None]
    shows: str  # what is drawn, and what the intervals are
    context: str = ""  # the report's title, its parity and its stamps

    @property
    def caption(self) -> str:
        return f"{self.shows} {self.context}".rstrip()


@dataclass(frozen=True, kw_only=True)
class Document:
    title: str
    alarms: Sequence[str]  # the stamps which say that the numbers may be wrong
    limits: Sequence[str]  # the other stamps, which describe the set-up
    brief_alarms: Sequence[str]  # Captions use the brief forms.
    brief_limits: Sequence[str]
    scripted: Sequence[str]  # the limits which say that an agent is not a language model
    parent: str = ""  # a link to the study that this run is part of
    arms: Mapping[str, ShownArm] = field(default_factory=dict)  # by label
    verdict: Sequence[Block] = ()
    chart: LiftChart | None = None
    results: Sequence[Block]
    changes: Sequence[Block] = ()  # the tasks that each memory fixed and broke, and its notes
    caveats: Sequence[str]
    warnings: int  # how many of the caveats are warnings
    parity: Sequence[Block]
    methods: str = ""  # a paragraph to paste in a paper
    details: Sequence[Block] = ()
    setup: Sequence[Block]  # only the page shows this
    summary: Sequence[Block] = ()  # the short version, for the terminal
    csv: CsvTables
    figures: Mapping[str, Drawing] = field(default_factory=dict)  # by the name of their files

    @property
    def stamps(self) -> list[str]:
        return [*self.alarms, *self.limits]

    @classmethod
    def of(cls, data: Mapping[str, Any], figure_notes: Sequence[str] = (), **parts: Any) -> Self:
        """Take the title, stamps, warnings and notes from a report's data, so that none can be missed."""
        caveats = [*(f"Warning: {text}" for text in data["warnings"]), *data["notes"]]
        stamps: Sequence[Stamp] = data["stamps"]
        alarms = [stamp for stamp in stamps if stamp.kind == "alarm"]
        limits = [stamp for stamp in stamps if stamp.kind != "alarm"]
        document = cls(
            title=data["title"],
            alarms=alarms,
            limits=limits,
            brief_alarms=list(dict.fromkeys(stamp.brief for stamp in alarms)),
            brief_limits=list(dict.fromkeys(stamp.brief for stamp in limits)),
            scripted=[stamp for stamp in limits if stamp.kind == "scripted"],
            caveats=caveats,
            warnings=len(data["warnings"]),
            **parts,
        )
        context = document.context(*figure_notes)
        figures = {name: replace(each, context=context) for name, each in document.figures.items()}
        return replace(document, figures=figures)

    def context(self, *notes: str) -> str:
        """Return what a caption must add, since its table or figure may be copied alone."""
        return " ".join([*self.brief_alarms, f"Set-up: {self.title}.", *notes, *self.brief_limits])


@dataclass(frozen=True)
class Report:
    data: dict[str, Any]  # what `--json` prints
    document: Document
