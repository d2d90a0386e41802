"""Synthetic questions, and the ways in which people save them."""

import json

import pytest

from fieldlift.data.datasets import Source
from fieldlift.data.tables.cells import Assumption
from fieldlift.envs.questions.files import read_questions
from fieldlift.envs.questions.question import Question
from fieldlift.errors import InputError

# Each is a question, its choices, and the position of the right one.
QUIZ = [
    ("Which holds water best?", ["a sieve", "a jug, glazed", "None", "a net"], 1),
    ('Which is the café\'s "special"?', ["bees' wax", "[0, 1]", "output", "crème brûlée"], 3),
    ("What is half of 2,500?", ["1250", "1.25", "$\\frac{1}{2}$", "007"], 0),
]


def lettered(question, choices, right):
    lines = [f"{letter}) {choice}" for letter, choice in zip("ABCDEFGHIJ", choices, strict=False)]
    return Question("\n".join([question, *lines]), "ABCDEFGHIJ"[right], (), tuple(choices))


ASKED = tuple(sorted(lettered(*item) for item in QUIZ))


def saved(folder, content):
    """Save records as JSON Lines, or a text as a CSV file."""
    if isinstance(content, str):
        path = folder / "questions.csv"
    else:
        path = folder / "questions.jsonl"
        content = "\n".join(map(json.dumps, content))
    path.write_text(content, encoding="utf-8")
    return path


def read_path(path, answer_format="auto", **columns):
    return read_questions(Source(str(path), columns, answer_format=answer_format))


def read(folder, content, **options):
    return read_path(saved(folder, content), **options)[0]


def assumptions(folder, content, **options):
    _, notes = read_path(saved(folder, content), **options)
    return " ".join(note for note in notes if isinstance(note, Assumption))


def refusal(folder, content, **options):
    with pytest.raises(InputError) as error:
        read(folder, content, **options)
    return str(error.value)


def exports(folder, records):
    """Return the records' path in each form that pandas and Arrow give them."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet

    frame = pd.DataFrame(records)
    for orient in ("records", "columns", "index", "split"):
        frame.to_json(folder / f"{orient}.json", orient=orient)
    frame.to_csv(folder / "python.csv")
    frame.to_excel(folder / "python.xlsx", index=False)
    frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell).to_csv(
        folder / "json.csv"
    )
    pd.json_normalize(records, max_level=1).to_csv(folder / "flat.csv", index=False, sep=";")
    try:
        arrow = pa.Table.from_pylist(records)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # Arrow has no lists of mixed types.
        pass
    else:
        pyarrow.parquet.write_table(arrow, folder / "arrow.parquet")
        arrow.to_pandas().to_csv(folder / "numpy.csv", index=False)
    saved(folder, records)
    return sorted(folder.iterdir())
