from pathlib import Path

import pytest

from fieldlift.privacy.paths import without_paths


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("--env /home/ada/coins.py:Coins --out=/scratch/ada/run", "--env coins.py:Coins --out=run"),
        (
            "It failed at /home/ada/mine.py, line 3. See /home/ada/log.",
            "It failed at mine.py, line 3. See log.",
        ),
        ("controls@/home/ada/mine.py:Mine+k=2", "controls@mine.py:Mine+k=2"),
        (r"C:\Users\ada\book.csv", "book.csv"),
        ("sqlite:////home/ada/shop.db", "sqlite:///shop.db"),
        ("/home/ada/small/final and /home/ada/large/final", "small/final and large/final"),
    ],
)
def test_a_path_is_cut_to_the_shortest_ending_that_identifies_it(text, shared):
    assert without_paths(text) == shared


@pytest.mark.parametrize(
    "text",
    [
        "put it in/on a/b/c",
        "https://example.org/a/b",
        "/v1/chat/completions",
        "</think> /no_think",
        "../a/b/c",
        "1 / 2",
    ],
)
def test_other_text_is_kept(text):
    assert without_paths(text) == text


def test_a_folder_may_have_spaces_in_its_name(tmp_path):
    (tmp_path / "Ada Lovelace").mkdir()
    assert without_paths(f"{tmp_path}/Ada Lovelace/a.csv --model org/name") == "a.csv --model org/name"


def test_a_prompt_keeps_its_paths_and_a_reports_own_files_can_still_be_found():
    data = {"prompt": "Use /usr/bin/env.", "figures": ["/home/ada/run/report/lift.png"]}
    shared = without_paths(data, base=Path("/home/ada/run"), keep=data["prompt"])
    assert shared == {"prompt": "Use /usr/bin/env.", "figures": ["report/lift.png"]}
