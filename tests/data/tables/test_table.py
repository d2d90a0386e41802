import json
import random
import zipfile
from datetime import datetime
from decimal import Decimal

import pytest

from fieldlift.data.tables.cells import MAX_BYTES, MAX_ROWS
from fieldlift.envs.trading.books.book import read_book
from fieldlift.errors import InputError
from tests.envs.trading.books.samples import CLEAN, HEADER, ROWS, TRADES, read, refusal, saved, text, workbook

SAVED_AS = {
    "tabs": text([HEADER, *ROWS], "\t"),
    "semicolons and decimal commas": text([HEADER, *ROWS], ";").replace(".", ","),
    "a hint for Excel": "sep=;\n" + text([HEADER, *ROWS], ";"),
    "Markdown": "".join(f"| {' | '.join(row)} |\n" for row in [HEADER, ["---"] * 5, *ROWS]),
    "UTF-16": text([HEADER, *ROWS], "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", ",\r\n").encode("utf-8-sig"),
    "titles and a total": f"My trades; 2024\nSymbol:,all\n,,\n{CLEAN}\nTotal,,,,1244.65\n",
    "swapped letter case": CLEAN.swapcase(),
    "newest first": text([HEADER, *reversed(ROWS)]),
    "reversed columns": text(row[::-1] for row in [HEADER, *ROWS]),
    "two exports joined": text([HEADER, ROWS[0]]) + "\ufeff" + text([HEADER, *ROWS[1:]]),
    "padded quotes": text([[f' "{cell}" ' for cell in row] for row in [HEADER, *ROWS]]),
    "JSON": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
    "JSON Lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "a title in brackets": f"[My trades]\n{CLEAN}",
    "HTML": "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in [HEADER, *ROWS]),
}
TYPED = [[*map(datetime.fromisoformat, row[:2]), *row[2:4], float(row[4])] for row in ROWS]


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_book_reads_the_same_however_it_was_saved(tmp_path, style):
    book = read(tmp_path, SAVED_AS[style])
    assert (book.replayable(), book.net_profit) == (TRADES, Decimal("1244.65"))


def test_a_workbook_is_read_from_the_sheet_that_holds_trades(tmp_path):
    book = read_book(workbook(tmp_path / "b.xlsx", About=[["Mine"]], Trades=[["Title"], [], HEADER, *TYPED]))
    assert book.replayable() == TRADES
    assert book.notes == ("Read the sheet 'Trades', and not 'About'.",)


def test_a_workbook_with_two_sheets_of_trades_is_refused(tmp_path):
    with pytest.raises(InputError, match="'March' and 'April' could each be"):
        read_book(workbook(tmp_path / "b.xlsx", March=[HEADER, *TYPED[:2]], April=[HEADER, TYPED[2]]))


def in_utf16(path):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode().rpartition("?>")[2] for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, f'<?xml version="1.0" encoding="UTF-16"?>{xml}'.encode("utf-16"))
    return path


def test_a_workbook_whose_xml_is_utf16_is_read(tmp_path):
    book = read_book(in_utf16(workbook(tmp_path / "b.xlsx", Отчёт=[HEADER, *TYPED], About=[["Mine"]])))
    assert (book.replayable(), book.notes) == (TRADES, ("Read the sheet 'Отчёт', and not 'About'.",))


def test_an_archive_that_is_no_workbook_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "result.zip", "w") as archive:
        archive.writestr("result.json", "{}")
    with pytest.raises(InputError, match=r"ZIP archive, not a workbook.*result\.json"):
        read_book(tmp_path / "result.zip")


def test_parquet_is_read_with_its_types(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet

    table = pa.table(dict(zip(HEADER, zip(*TYPED, strict=True), strict=True)))
    table = table.set_column(4, "net_pnl", table[4].cast("float32"))
    pyarrow.parquet.write_table(table, tmp_path / "b.parquet")
    book = read_book(tmp_path / "b.parquet")
    assert (book.replayable(), book.net_profit) == (TRADES, Decimal("1244.65"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "contains no table"),
        (text([HEADER]), "contains no closed trade"),
        (b"PK\x03\x04 cut short", "can't be read as a workbook"),
        (b"PAR1 cut short", "can't be read as Parquet"),
        ('<?xml version="1.0"?><Trades><Trade pnl="1"/></Trades>', "this is XML"),
        (b"\x89PNG\0\0", "not a text file"),
        (CLEAN.replace("-6.10", "-6,10"), "row 3: '10' is beyond the last column"),
        (CLEAN.replace("GBPUSD", '"GBPUSD'), "row 3 can't be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Can't read"):
            read_book(path)


def test_files_over_the_size_limits_are_refused(tmp_path):
    from openpyxl import Workbook

    assert "limit of 500,000 rows" in refusal(tmp_path, "x\n" * (MAX_ROWS + 1))
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 100 MB"):
        read_book(tmp_path / "big.csv")
    far = Workbook()
    far.active["A1"], far.active["XFD400000"] = "near", "far"
    far.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="limit of 15,000,000 cells"):
        read_book(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="limit of 15,000,000 cells"):
        read_book(in_utf16(tmp_path / "far.xlsx"))


def test_a_damaged_book_is_read_or_refused_but_never_crashes(tmp_path):
    rng = random.Random(0)
    for _ in range(300):
        content = list(rng.choice([book for book in SAVED_AS.values() if isinstance(book, str)]))
        for _ in range(3):
            content[rng.randrange(len(content))] = rng.choice(["", *'09,;"\n-.:(<e²', "99999"])
        try:
            read_book(saved(tmp_path, "".join(content)), timezone="UTC+2").replayable()
        except InputError:
            continue
