import json
import sys
from types import SimpleNamespace

import pytest

from fieldlift.envs.triage.reader import read_tickets
from fieldlift.envs.triage.ticket import Ticket
from fieldlift.errors import InputError
from tests.envs.trading.books.samples import saved, text, workbook

ROWS = [["Where is my card, please?", "card_arrival"], ["I can't log in", "login_problem"]]
TICKETS = tuple(Ticket(label, query) for query, label in ROWS)
QUOTED = [[f'"{query}"', label] for query, label in ROWS]
CLEAN = text([["text", "label"], *QUOTED])
LINES = [json.dumps({"text": query, "label": label}) for query, label in ROWS]


def read(folder, content, name="t.csv", **columns):
    return read_tickets(str(saved(folder, content, name)), columns)


def class_label_dataset():
    import datasets

    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["x", "y"])}
    data = {"text": ["first", "second", "unlabelled"], "label": [1, 0, -1]}
    return datasets.Dataset.from_dict(data, features=datasets.Features(features))


CLASS_TICKETS = (Ticket("x", "second"), Ticket("y", "first"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN),
        ("t.csv", "Queries, March\n\n" + text([["Query", "INTENT"], *ROWS, ["Total", "2"]], ";")),
        ("t.tsv", text([["category", "text"], *(row[::-1] for row in ROWS[::-1])], "\t").encode("utf-16")),
        ("t.csv", CLEAN.replace("my card", " my\r\ncard").replace("'", "\u2019") + CLEAN),
        ("t.csv", text([["text", "label", "label_text"], *([q, "7", name] for q, name in QUOTED)])),
        ("t [1].jsonl", "\r\n\r\n".join(LINES).encode("utf-8-sig")),
        ("t.json", f"[{','.join(LINES)}]"),
    ],
)
def test_queries_read_the_same_however_they_were_saved(tmp_path, name, content, capfd):
    assert read(tmp_path, content, name)[0] == TICKETS
    assert capfd.readouterr() == ("", "")


def test_a_workbook_is_read(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Queries=[["March"], ["Text", "Label"], *ROWS])
    assert read_tickets(str(path))[0] == TICKETS


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ([["Frage", "Team"]], {"text": "frage", "label": "Team"}),
        ([["text", "Team"]], {"text": "1", "label": "2"}),
        ([], {"text": "1", "label": "2"}),
    ],
)
def test_other_columns_are_given_by_name_or_number(tmp_path, header, columns):
    assert read(tmp_path, text([*header, *QUOTED]), **columns)[0] == TICKETS


def test_duplicate_queries_are_merged_and_dropped_rows_are_counted(tmp_path):
    rows = ["Hi there,greet", "hi  THERE,Greet", "Yo,greet", "Help,greet", "help,other", "Lost,"]
    for order in (rows, rows[::-1]):
        tickets, notes = read(tmp_path, "\n".join(["text,label", *order]))
        assert tickets == (Ticket("greet", "Hi there"), Ticket("greet", "Yo"))
        assert "Dropped 1 row with no text or no label" in notes[1]
        assert notes[2:] == [
            "Merged 1 label into others that differ only in letter case.",
            "Folded 1 repeat of a query.",
            "Dropped 1 query given with conflicting labels.",
        ]


def test_class_numbers_in_parquet_become_their_names(tmp_path):
    class_label_dataset().to_parquet(tmp_path / "t.parquet")
    assert read_tickets(str(tmp_path / "t.parquet"))[0] == CLASS_TICKETS


@pytest.mark.parametrize("name", ["train.jsonl", "train.csv"])
def test_text_that_looks_like_a_date_or_a_missing_value_stays_text(tmp_path, name):
    rows = [("NA", "2024-01-02"), ("007", "2024-01-03 10:00"), ("None", "2024-01-04T10:00:00+02:00")]
    lines = "\n".join(json.dumps({"text": query, "label": day}) for query, day in rows)
    expected = tuple(Ticket(day, query) for query, day in rows)
    content = lines if name.endswith("jsonl") else text([("text", "label"), *rows])
    assert read(tmp_path, content, name)[0] == read_tickets(str(tmp_path))[0] == expected


def test_the_files_of_a_split_are_joined_by_heading(tmp_path):
    saved(tmp_path, text([["text", "label"], QUOTED[0]]), "train-1.csv")
    saved(tmp_path, text([["label", "text"], QUOTED[1][::-1]]), "train-2.csv")
    assert read_tickets(str(tmp_path))[0] == TICKETS
    saved(tmp_path, "text,intent\nHi,greet\n", "train-3.csv")
    with pytest.raises(InputError, match=r"train-3\.csv: its columns differ"):
        read_tickets(str(tmp_path))


# One label is a word that could also be a heading, as in CLINC150.
PAIRS = [
    [f"{verb} {n}", label] for verb, label in [("message Ann", "text"), ("ring Bo", "call")] for n in "abc"
]
RECORDS = [{"utterance": query, "intent": label} for query, label in PAIRS]
BY_COLUMN = {"text": [query for query, _ in PAIRS], "label": [label for _, label in PAIRS]}
JSON_FORMS = {
    "records": RECORDS,
    "pairs": PAIRS,
    "pairs with the label first": [pair[::-1] for pair in PAIRS],
    "pairs under a header": [["text", "label"], *PAIRS],
    "pairs by split": {"oos_train": [["what?", "oos"]], "val": PAIRS[:2], "train": PAIRS},
    "records by split": {"test": RECORDS[:1], "Train": RECORDS},
    "records beside metadata": {"version": 1, "labels": ["text", "call"], "data": RECORDS},
    "columns": BY_COLUMN,
    "columns by split": {"train": BY_COLUMN, "test": {"text": ["what?"], "label": ["oos"]}},
    "pandas by column": {name: dict(enumerate(cells)) for name, cells in BY_COLUMN.items()},
    "pandas split": {"columns": ["text", "label"], "index": list(range(6)), "data": PAIRS},
}


@pytest.mark.parametrize("form", JSON_FORMS)
@pytest.mark.parametrize(("name", "indent"), [("t.json", None), ("t.txt", 2)])
def test_json_queries_are_read_in_each_of_their_forms(tmp_path, form, name, indent):
    tickets, notes = read(tmp_path, json.dumps(JSON_FORMS[form], indent=indent), name)
    assert tickets == tuple(sorted(Ticket(label, query) for query, label in PAIRS))
    assert ("by split" in form) == ("list 'train'" in " ".join(notes).lower())


def test_pairs_whose_order_is_unclear_need_their_columns(tmp_path):
    with pytest.raises(InputError, match="--column text=N --column label=N"):
        read(tmp_path, json.dumps(ROWS), "t.json")
    assert read(tmp_path, json.dumps(ROWS), "t.json", text="1", label="2")[0] == TICKETS


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize("use_dictionary", [False, True])
def test_parquet_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch, in_folder, use_dictionary):
    import pyarrow.parquet

    monkeypatch.setattr("fieldlift.data.tables.cells.MAX_UNPACKED_BYTES", 10**6)
    table, path = (
        pyarrow.table({"text": ["a" * 2000] * 1000, "label": ["b"] * 1000}),
        tmp_path / "train.parquet",
    )
    pyarrow.parquet.write_table(table, path, use_dictionary=use_dictionary)
    with pytest.raises(InputError, match="uncompressed data exceeds the limit of 1 MB"):
        read_tickets(str(tmp_path if in_folder else path))


def test_a_folder_gives_its_train_split_or_its_only_one(tmp_path):
    from datasets import DatasetDict

    whole, part = class_label_dataset(), class_label_dataset().select([0])
    DatasetDict(test=part, train=whole).save_to_disk(tmp_path / "both")
    DatasetDict(test=whole).save_to_disk(tmp_path / "one")
    DatasetDict(test=whole, dev=part).save_to_disk(tmp_path / "neither")
    whole.to_parquet(tmp_path / "files" / "train.parquet")
    part.to_parquet(tmp_path / "files" / "test.parquet")
    for name in ("both", "one", "files"):
        assert read_tickets(str(tmp_path / name))[0] == CLASS_TICKETS
    with pytest.raises(InputError, match=r"none of the splits \(test, dev\) is train"):
        read_tickets(str(tmp_path / "neither"))


def test_a_hub_name_is_loaded_by_datasets_and_a_failure_gives_one_message(monkeypatch):
    info = SimpleNamespace(download_size=1000)
    monkeypatch.setattr("datasets.load_dataset_builder", lambda name: SimpleNamespace(info=info))
    monkeypatch.setattr(
        "datasets.load_dataset", {"someone/intents": {"train": class_label_dataset()}}.__getitem__
    )
    assert read_tickets("someone/intents")[0] == CLASS_TICKETS
    with pytest.raises(InputError, match="no such file exists, and the hub lookup failed"):
        read_tickets("someone/else")
    info.download_size = 10**9
    with pytest.raises(InputError, match="limit of 100 MB"):
        read_tickets("someone/intents")


def test_the_datasets_library_is_required_only_for_formats_that_use_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    assert read(tmp_path, CLEAN)[0] == read(tmp_path, "\n".join(LINES), "t.jsonl")[0] == TICKETS
    with pytest.raises(InputError, match=r"pip install 'fieldlift\[data\]'"):
        read(tmp_path, "PAR1", "t.parquet")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "text,label\nHi,0\nHelp,1\n", "are numbers, such as"),
        ("t.jsonl", '{"text": "Hi", "label": 3}', "are numbers, such as"),
        ("t.csv", "text,category,intent\nHi,a,b\n", "could each be the label"),
        ("t.csv", "a,b\nHi,greet\n", "--column text=N --column label=N"),
        ("t.csv", text([["text", "label"], *ROWS]), "row 2: 'card_arrival' is beyond the last column"),
        ("t.csv", 'text,label\n"Hi,a\nHelp,b\n"Yo",c\n', "row 2 can't be read"),
        ("t.csv", "text,label\n", "contains no labelled query"),
        ("t.jsonl", LINES[0] + "\n{oops", "row 2, character 2: invalid JSON"),
        ("t.jsonl", '{"text": "Hi", "label": ["a", "b"]}', "must hold one value, not several"),
        ("t.parquet", "not Parquet", "can't be read as Parquet"),
        ("t.jsonl", '{"text": "\\ud800", "label": "a"}', "row 1 holds half of a"),
        ("t.json", json.dumps({"dev": PAIRS, "test": PAIRS}), "'dev' and 'test' could each be the table"),
        ("t.json", json.dumps({"train": [], "test": PAIRS}), "contains no table"),
        (
            "t.json",
            json.dumps([*PAIRS, ["Hi", "greet", "other"]]),
            "row 7: 'other' is beyond the last column",
        ),
        ("t.json", json.dumps([*RECORDS, "Hi"]), "row 7 is not a JSON object"),
        ("t.json", '[{"text": "Hi", "label": "a", "label": "b"}]', "the key 'label' twice"),
        ("t.json", "[" * 5000, "can't be read as JSON"),
        ("t.json", "", "contains no table"),
    ],
)
def test_a_bad_query_set_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, content, name)
    assert message in str(caught.value)


def test_a_mistyped_file_is_not_looked_for_on_the_hub():
    with pytest.raises(InputError, match="no such file or folder"):
        read_tickets("data/absent.csv")


def test_banking77_has_its_77_intents_and_every_row_is_accounted_for(real_data):
    tickets, notes = read_tickets(str(real_data / "banking77" / "train.csv"))
    assert (len(tickets), notes[1:]) == (10_003 - 4, ["Folded 4 repeats of a query."])
    assert len({ticket.label for ticket in tickets}) == 77
