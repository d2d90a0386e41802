"""Render tables and figures' captions as LaTeX, to be put in a paper."""

from collections.abc import Mapping, Sequence

from fieldlift.analysis.document import Drawing, Figures, ReportTable, is_heading_row, is_prose
from fieldlift.escaping import for_latex


def figures_latex(figures: Mapping[str, Drawing]) -> str:
    lines = [r"% Needs \usepackage{graphicx}."]
    for name, drawing in figures.items():
        lines += [
            "",
            r"\begin{figure}",
            r"\centering",
            rf"\includegraphics[width=\linewidth,height=0.6\textheight,keepaspectratio]{{{name}.pdf}}",
            rf"\caption{{{for_latex(drawing.caption)}}}",
            r"\end{figure}",
        ]
    return "\n".join(lines) + "\n"


def as_latex(table: ReportTable, context: str) -> str:
    """A column of figures is set as two, so that its numbers line up beside their intervals."""
    is_double = [
        any(isinstance(cell, Figures) for cell in column)
        for column in zip(table.header, *table.rows, strict=True)
    ]
    columns = "".join(_column(table, place, double) for place, double in enumerate(is_double))
    body = [line for row in table.rows for line in _lines(row, is_double)]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{for_latex(f'{table.caption} {context}')}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *_lines(table.header, is_double),
        *([] if body[:1] == [r"\midrule"] else [r"\midrule"]),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _column(table: ReportTable, place: int, is_double: bool) -> str:
    if is_double:
        return "r@{}l"
    if any(is_prose(row[place]) for row in table.rows if not is_heading_row(row)):
        return r"p{0.4\linewidth}"
    return "r" if place else "l"


def _lines(row: Sequence[str], is_double: Sequence[bool]) -> list[str]:
    if is_heading_row(row):
        width = len(row) + sum(is_double)
        return [r"\midrule", rf"\multicolumn{{{width}}}{{l}}{{\textit{{{for_latex(row[0])}}}}} \\"]
    return [" & ".join(map(_cell, row, is_double)) + r" \\"]


def _cell(cell: str, is_double: bool) -> str:
    if not isinstance(cell, Figures):
        return rf"\multicolumn{{2}}{{c}}{{{for_latex(cell)}}}" if is_double else for_latex(cell)
    number = rf"\textbf{{{cell.number}}}" if cell.is_bold else f"${cell.number}$"
    star = r"\rlap{$^*$}" if cell.after.startswith("*") else ""
    ends = ", ".join(cell.ends)
    interval = rf"\hspace{{0.5em}}{{\scriptsize $[{ends}]$}}" if ends else ""
    return f"{number} & {star}{interval}"
