"""Whole runs against a mock server that withholds replies, cuts them off, or garbles them."""

import pytest

import fieldlift
from tests.helpers import cli, lines, logs
from tests.mock_server import chat, prompt_of
from tests.scribe import scribe

pytestmark = pytest.mark.usefixtures("no_figures")

SMALL = ("--difficulty", "easy", "--seeds", 1, "--tasks", 6)


def run(mock, out, *flags):
    return cli("run", "--base-url", mock.url, "--model", "big", *SMALL, "--out", out, *flags)


def lose(mock, answer):
    """Give this answer to a third of the prompts that have no notes, after the start-up probe."""
    start = len(mock.requests) + 2

    def trouble(number, body):
        chosen = number > start and "Notes from" not in prompt_of(body) and body["seed"] % 3 == 0
        return answer if chosen else None

    mock.trouble = trouble


def rows(report):
    return {row["arm"]: row for row in report["replies"]}


def stamp_of(report):
    return " ".join(stamp for stamp in report["stamps"] if stamp.startswith("Lost replies"))


def test_a_filter_that_inflates_the_lift_is_counted_and_named(mock, tmp_path):
    # After its first task, `recent` always has notes, so the filter acts almost only on `empty`.
    flags = ("--tasks", 16, "--arms", "empty,recent")
    clean = run(mock, tmp_path / "clean", *flags, "--json").json()
    assert [stamp for stamp in clean["stamps"] if "not checkable" not in stamp] == []
    assert [(row["withheld"], row["unparseable"]) for row in clean["replies"]] == [(0, 0), (0, 0)]
    assert not any(b"withheld" in data or b"filtered" in data for data in logs(tmp_path / "clean").values())

    # The partial text names an action, which must not be taken.
    lose(mock, (200, chat("<think></think>Entrance: gate", "content_filter")))
    folder = tmp_path / "filtered"
    report = run(mock, folder, *flags, "--json").json()
    logged = [c for path in folder.glob("calls/empty/*") for line in lines(path) for c in line["calls"]]
    count, empty = sum(call["text"].startswith("<think></think>") for call in logged), rows(report)["empty"]
    assert (empty["withheld"], empty["filtered"], empty["unparseable"]) == (count, count, 0)
    assert report["arms"]["empty"]["invalid_steps"] == count > 0
    assert f"content filter ({count} in empty" in stamp_of(report)
    assert not any(word in stamp_of(report) for word in ("refusal", "cut off", "unparseable"))

    (bounds,), true_lift = report["reply_bounds"], clean["lifts"][0]["mean_pp"]
    assert bounds["mean_pp"] == pytest.approx(report["lifts"][0]["mean_pp"])
    assert bounds["mean_pp"] > true_lift
    assert bounds["range_pp"][0] <= true_lift <= bounds["range_pp"][1]
    assert "content filter" in run(mock, folder, *flags).prose
    assert f" {count} |" in (folder / "report/tables/replies.md").read_text()
    frame = fieldlift.load(folder)
    task = next(row for row in frame.itertuples() if row.server and row.server["filtered"])
    shown = cli("show", folder, "--arm", task.arm, "--seed", task.seed, "--task", task.task).out
    assert "Withheld by the provider (content filter)" in shown


@pytest.mark.parametrize(
    ("answer", "key", "words"),
    [
        ((400, {"error": {"code": "content_filter"}}), "filtered", "content filter"),
        ((200, chat("<think>The gate", "refusal")), "refused", "refusals"),
        ((200, chat("Entrance: gate, or", "length")), "cut_off", "cut off"),
        ((200, chat("I can't say.")), "unparseable", "unparseable"),
    ],
)
def test_each_cause_is_counted_once_and_only_it_is_named(mock, tmp_path, answer, key, words):
    lose(mock, answer)
    report = run(mock, tmp_path, "--json").json()
    counts = {
        name: rows(report)["growing"][name] for name in ("filtered", "refused", "cut_off", "unparseable")
    }
    assert counts.pop(key) == report["arms"]["growing"]["invalid_steps"] > 0 == sum(counts.values())
    named = [
        each for each in ("content filter", "refusals", "cut off", "unparseable") if each in stamp_of(report)
    ]
    assert named == [words]


@pytest.mark.integration
@pytest.mark.slow
def test_a_writers_withheld_reply_is_not_stored_and_stamps_the_run(mock, tmp_path):
    def answer(_, body):
        if "[" not in prompt_of(body):
            return 200, chat("gate")
        return 200, chat(scribe(prompt_of(body)), "content_filter")

    mock.answer = answer
    writer = ("--writer-model", "scribe", "--writer-base-url", mock.url, "--arms", "empty,reasoning-bank")
    command = ("run", "--model", "scripted:follower", *SMALL, "--tasks", 4, *writer, "--out", tmp_path)
    report = cli(*command, "--json").json()
    row = rows(report)["reasoning-bank"]
    assert (row["writer_withheld"], row["writer_calls"], row["withheld"]) == (4, 4, 0)
    assert not any(e["memory_events"] for e in lines(tmp_path / "episodes/reasoning-bank/seed-1.jsonl"))
    assert report["stamps"][-1].endswith("4 replies, 4 withheld by the provider's content filter.")
    assert not any("stronger" in warning for warning in report["warnings"])
    assert cli("parity", tmp_path, "--whole").code == 0
