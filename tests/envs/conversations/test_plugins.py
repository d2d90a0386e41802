"""Users' own methods on a long conversation."""

import re

import pytest

from tests.envs.conversations.samples import locomo, reader_of, saved
from tests.helpers import cli, lines
from tests.mock_server import serving

METHODS = """
class Nearest:
    def settle(self, experience, field):
        for message in experience.messages:
            field.add(message.line, sources=message.id)

    def recall(self, task, field):
        return field.nearest(count=1)


class OwnStore:
    def __init__(self):
        self.lines = []

    def settle(self, experience, field):
        self.lines += [message.line for message in experience.messages]

    def recall(self, task, field):
        subject = task.text.split()[-2]
        return [line for line in self.lines if f"My {subject} " in line]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "own.py").write_text(METHODS)
    store = f"{folder}/own.py:OwnStore"
    flags = ["--env", "locomo", "--dataset", saved(folder / "locomo.json", locomo())]
    flags += ["--arms", f"empty,{folder}/own.py:Nearest,{store},controls@{store}"]
    with serving() as mock:
        mock.trouble = reader_of(locomo())
        flags += ["--model", "big", "--base-url", mock.url]
        result = cli("run", *flags, "--out", folder / "run", "--json")
    assert result.code == 0, result.err
    return folder / "run", result


def test_nearest_compares_the_question_with_each_notes_text(run):
    _, result = run
    rows = [row for row in result.json()["by_category"] if row["arm"] == "plugin.nearest"]
    recalls = {row["category"]: row["evidence_recall"] for row in rows}
    assert [recalls[name] for name in ("1 multi-hop", "2 temporal", "4 single-hop")] == [1, 1, 1]


def test_a_method_that_adds_no_deposit_is_compared_with_random_messages(run):
    folder, result = run
    (ablation,) = result.json()["ablations"]
    assert ablation["verdict"]["code"] == "relevant-experience"
    calls = lines(folder / f"calls/uniform@{ablation['source']}/seed-2.jsonl")
    shown = {line["notes"][0] for line in calls if line.get("notes")}
    sessions = [turns for turns in locomo()[1]["conversation"].values() if isinstance(turns, list)]
    said = {f"{turn['speaker']}: {turn['text']}" for turns in sessions for turn in turns}
    assert len(shown) > 1
    assert {note.partition("] ")[2] for note in shown} <= said


def test_progress_gives_the_mean_f1(tmp_path):
    flags = ["--env", "locomo", "--dataset", saved(tmp_path / "locomo.json", locomo()), "--seeds", 1]
    flags += ["--arms", "evidence", "--model", "big", "--out", tmp_path / "run"]
    right = reader_of(locomo())

    def wordy(number, body):
        """Two words of three are wrong, so precision is 1/3, recall is 1 and F1 is 1/2."""
        if answered := right(number, body):
            answered[1]["choices"][0]["message"]["content"] += " or so"
        return answered

    with serving() as mock:
        mock.trouble = wordy
        result = cli("run", *flags, "--base-url", mock.url)
    assert re.search(r"F1 so far: [^\n]*evidence 50%", result.err), result.err


def test_an_open_verdict_asks_for_conversations_and_not_for_seeds(tmp_path):
    flags = ["--env", "locomo", "--dataset", saved(tmp_path / "locomo.json", locomo()), "--tasks", 2]
    flags += ["--arms", "empty,bm25,blank@bm25", "--model", "big", "--out", tmp_path / "run"]
    with serving() as mock:
        mock.trouble = reader_of(locomo())
        (ablation,) = cli("run", *flags, "--base-url", mock.url, "--json").json()["ablations"]
    assert ablation["verdict"]["text"].endswith("more conversations, or more questions about each.")
