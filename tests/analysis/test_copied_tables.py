"""A table as it is copied from the page."""

import csv
import io
from types import SimpleNamespace

from fieldlift.analysis.document import ReportTable
from fieldlift.analysis.render.latex import as_latex
from fieldlift.analysis.render.tables import shown_as_csv


def test_a_copied_table_has_plain_numbers_no_formulas_and_its_groups_in_a_column():
    rows = [["first", "", ""], ["=SUM(A1)", "+1.50", "1,200"], ["007", "-0.25", "1,2"]]
    table = ReportTable("", "", ["arm", "lift", "tokens"], rows)
    text = shown_as_csv(table, SimpleNamespace(title="A run", stamps=[]))
    assert list(csv.reader(io.StringIO(text))) == [
        ["group", "arm", "lift", "tokens", "title"],
        ["first", "'=SUM(A1)", "1.50", "1200", "A run"],
        ["first", "007", "-0.25", "1,2", "A run"],
    ]


def test_latex_wraps_a_column_of_long_notes_instead_of_shrinking_the_table():
    def columns(first):
        rows = [["a long heading " * 5, ""], [first, "1"]]
        return as_latex(ReportTable("", "", ["note", "seed"], rows), "")

    assert r"{tabular}{lr}" in columns("short")
    assert r"{tabular}{p{0.4\linewidth}r}" in columns("a long note " * 10)
