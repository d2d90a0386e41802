import csv
import json
from datetime import date

import pytest

from fieldlift.data.datasets import Source
from fieldlift.data.tables.cells import Assumption
from fieldlift.envs.questions.files import final_answer, read_questions
from fieldlift.envs.questions.question import Question
from fieldlift.errors import InputError

ANSWERS = [
    "007",
    "1/2",
    "NA",
    "None",
    "null",
    "nan",
    "2024-01-05",
    "1,234",
    "1.50",
    "1e3",
    "TRUE",
    "=1+1",
    "0",
    "-",
]
ROWS = [(f"Question {n}:\n    what, then?", answer) for n, answer in enumerate(ANSWERS)]
EXPECTED = tuple(sorted(Question(*row) for row in ROWS))


def read(path, text=None, **options):
    if text is not None:
        path.write_text(text)
    return read_questions(Source(str(path), **options))


def records(rows):
    return [{"question": text, "answer": answer} for text, answer in rows]


def write_csv(path, rows, encoding="utf-8", **options):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **options).writerows([("Question", "Answer"), *rows])
    return path


def write_workbook(path, rows):
    from openpyxl import Workbook

    book = Workbook()
    for row in [("Question", "Answer"), *rows]:
        book.active.append(row)
    book.save(path)
    return path


def test_answers_stay_as_they_were_typed_in_each_text_format(tmp_path):
    assert read(write_csv(tmp_path / "a.csv", ROWS))[0] == EXPECTED
    assert read(write_csv(tmp_path / "b.csv", ROWS[::-1], "utf-16", delimiter=";"))[0] == EXPECTED
    assert read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records(ROWS))))[0] == EXPECTED


def test_a_workbooks_numbers_and_dates_are_read_without_a_floats_noise(tmp_path):
    cells = {"a": 18, "b": 0.1 + 0.2, "c": "007", "d": date(2024, 1, 5), "e": 0, "f": 1234567890123}
    questions, _ = read(write_workbook(tmp_path / "a.xlsx", cells.items()))
    assert [q.answer for q in questions] == ["18", "0.3", "007", "2024-01-05", "0", "1234567890123"]


def test_a_json_number_is_read_as_a_spreadsheet_shows_it_and_a_whole_one_keeps_every_digit(tmp_path):
    numbers = ["0.30000000000000004", "12345678901234567890", "3.0"]
    text = "\n".join(f'{{"question": "q{at}", "answer": {number}}}' for at, number in enumerate(numbers))
    assert [q.answer for q in read(tmp_path / "a.jsonl", text)[0]] == ["0.3", numbers[1], "3"]


def test_repeats_conflicts_and_blanks_are_dropped_and_kept_for_the_report(tmp_path):
    rows = [("A?", "1"), ("A? ", "So.\n#### 1"), ("B?", "2"), ("B?", "3"), ("C?", ""), ("", "4"), ("a?", "5")]
    questions, notes = read(write_csv(tmp_path / "a.csv", rows))
    assert questions == (Question("A?", "1"), Question("a?", "5"))
    assert [note for note in notes if isinstance(note, Assumption)] == [
        "Dropped 2 rows with no question or no answer: rows 7, 8.",
        "Dropped 1 repeat of a question.",
        "Dropped 1 question given with different answers, first rows 5, 6.",
    ]


def test_the_answer_column_comes_before_a_solution_and_other_columns_can_be_chosen(tmp_path):
    path, text = tmp_path / "a.csv", "problem,solution,answer\nA?,Long,1\n"
    assert read(path, text)[0] == (Question("A?", "1"),)
    assert read(path, columns={"answer": "solution"})[0] == (Question("A?", "Long"),)
    with pytest.raises(InputError, match="--column question=N --column answer=N"):
        read(path, "frage,antwort\nA?,1\n")
    assert read(path, columns={"question": "frage", "answer": "2"})[0] == (Question("A?", "1"),)
    with pytest.raises(InputError, match="could each be the question"):
        read(path, "instruction,input,output\nAdd,1 1,2\n")


def test_a_split_is_chosen_by_name_and_never_ignored(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"train": records([("A?", "1")]), "test": records([("B?", "2")])}))
    assert read(path)[0] == (Question("A?", "1"),)
    assert read(path, split="test")[0] == (Question("B?", "2"),)
    with pytest.raises(InputError, match=r"no split 'dev'\. Give --dataset-split one of: train, test"):
        read(path, split="dev")
    with pytest.raises(InputError, match="Drop --dataset-split"):
        read(write_csv(tmp_path / "a.csv", ROWS), split="test")
    with pytest.raises(InputError, match="--dataset-config applies only"):
        read(path, config="main")


@pytest.mark.integration
def test_a_config_and_a_split_are_read_from_a_folder_in_the_layout_of_gsm8k(tmp_path, monkeypatch):
    import datasets

    card = ["---", "configs:"]
    for config in ("main", "socratic"):
        card += [f"- config_name: {config}", "  data_files:"]
        for split in ("train", "test"):
            card += [f"  - split: {split}", f"    path: {config}/{split}-*"]
            rows = datasets.Dataset.from_list(records([(f"{config} {split}?", "007")]))
            rows.to_parquet(tmp_path / "set" / config / f"{split}-0.parquet")
    (tmp_path / "set/README.md").write_text("\n".join([*card, "---", ""]))
    expected = (Question("main test?", "007"),)
    assert read(tmp_path / "set", config="main", split="test")[0] == expected
    with pytest.raises(InputError, match=r"--dataset-config .*socratic"):
        read(tmp_path / "set")

    # The hub can't be reached from a test, so the library is sent to that folder in its place.
    def local(load):
        return lambda name, *config: load(str(tmp_path / "set"), *config, cache_dir=str(tmp_path / "cache"))

    for name in ("load_dataset", "load_dataset_builder"):
        monkeypatch.setattr(datasets, name, local(getattr(datasets, name)))
    assert read_questions(Source("someone/maths", config="main", split="test"))[0] == expected


@pytest.mark.parametrize(
    ("answer", "final"),
    [
        ("Add.\n#### 1,234", "1,234"),
        ("Add. ####5", "5"),
        ("#### Steps\nAdd.", "#### Steps\nAdd."),
        ("####", "####"),
    ],
)
def test_the_final_answer_follows_four_hashes_on_the_last_line(answer, final):
    assert final_answer(answer) == final
