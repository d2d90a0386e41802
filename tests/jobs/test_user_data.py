"""Trading and triage through the whole job, on files as users bring them."""

import os
import shlex
import shutil
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from fieldlift.seeding import Draws
from tests.helpers import cli, lines, logs, parity_json

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

FOLLOWER = ("--model", "scripted:follower")
# Synthetic. The labels have several tokens, and share prefixes.
TOPICS = {
    "card": ("Where is my new card", "My card has not come"),
    "card lost": ("A thief stole my wallet", "I lost my wallet"),
    "card_pin?": ("I forgot my PIN code", "My PIN is blocked"),
    "exchange_rate": ("What is the rate for euros [EUR]", "How much are dollars"),
}


def write_book(path, start=datetime(2024, 1, 1, 9), count=120):
    draws, rows = Draws(1), ["symbol,side,open time,close time,profit"]
    for number in range(count):
        opened, symbol = start + timedelta(hours=7 * number), draws.pick(["AAA", "BBB"])
        profit = 5 if draws.chance(0.9 if symbol == "AAA" else 0.1) else -5
        rows.append(f"{symbol},buy,{opened},{opened + timedelta(hours=draws.between(1, 20))},{profit}")
    path.write_text("\n".join(rows))
    return path


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "book.csv")


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "queries.csv"
    rows = [
        f"{text} after {days} days,{label}"
        for (label, texts), days in product(TOPICS.items(), range(2, 14))
        for text in texts
    ]
    path.write_text("\n".join(["text,label", *rows]))
    return path


def on_book(book, out, *flags):
    return cli("run", "--env", "trading", "--book", book, *FOLLOWER, "--seeds", 3, "--out", out, *flags)


class TestARealBook:
    def test_its_intervals_come_from_blocks_of_time(self, book, tmp_path):
        report = on_book(book, tmp_path / "run", "--json").json()
        (lift,) = report["lifts"]
        assert (report["tasks"], lift["blocks"]) == (120, 20)
        assert 0 < lift["t_ci_pp"][0] < lift["bootstrap_ci_pp"][0] < lift["mean_pp"]
        assert all(row["over_majority"]["blocks"] == 20 for row in report["accuracy"] if row["over_majority"])
        assert "blocks of time" in report["stamps"][-1]

    def test_two_runs_are_paired_over_blocks_cut_from_the_trades_that_they_share(self, book, tmp_path):
        on_book(book, tmp_path / "short")
        whole = shutil.copytree(tmp_path / "short", tmp_path / "whole")
        for path in (tmp_path / "short").glob("episodes/*/*"):
            path.write_text("".join(path.read_text().splitlines(True)[:20]))
        (tmp_path / "short/replay.json").unlink()
        own = cli("report", tmp_path / "short", "--json").json()["lifts"][0]
        paired = cli("report", whole, tmp_path / "short", "--json").json()["arms"][1]["lift"]
        assert paired == {"A": own, "B": own}
        assert own["t_ci_pp"]

    def test_the_run_keeps_its_data_and_is_bound_to_it(self, book, tmp_path):
        run = tmp_path / "run"
        on_book(book, run)
        assert "digest of the book" in on_book(book, run, "--timezone", "Asia/Tokyo").err
        book.unlink()
        assert "curated" not in cli("ablate", run, "--json").json()["arms"]
        assert cli("parity", run).code == 0
        (run / "data.json").write_text((run / "data.json").read_text().replace("true", "false", 1))
        assert "has changed since the run began" in cli("report", run).err

    def test_the_command_that_finishes_a_run_on_its_own_data_has_every_plugin(self, book, tmp_path):
        run = tmp_path / "run"
        arms = ("--arms", f"empty,{Path(__file__).parents[1]}/field/controls/methods.py:Tip")
        on_book(book, run, *arms)
        whole = logs(run)
        os.truncate(run / "episodes/plugin.tip/seed-1.jsonl", 0)
        command = on_book(book, run, *arms, "--timezone", "Asia/Tokyo").err.partition("data with: ")[2]
        assert cli(*shlex.split(command[command.index(" ablate ") :])).code == 0
        assert logs(run) == whole

    def test_a_killed_run_resumes_to_the_same_bytes(self, book, tmp_path):
        on_book(book, tmp_path / "run")
        whole = logs(tmp_path / "run")
        for share, path in zip((0.2, 0.5, 0.7), tmp_path.glob("run/episodes/growing/*"), strict=True):
            os.truncate(path, int(path.stat().st_size * share))
        on_book(book, tmp_path / "run")
        assert logs(tmp_path / "run") == whole

    def test_the_report_repeats_what_was_assumed_about_the_file(self, book, tmp_path):
        note = "every trade is read as long"
        on_book(book, tmp_path / "plain", "--tasks", 20)
        assert note not in cli("report", tmp_path / "plain").prose
        book.write_text(book.read_text().replace("side,", "").replace("buy,", ""))
        on_book(book, tmp_path / "assumed", "--tasks", 20)
        assert note in cli("report", tmp_path / "assumed").prose

    def test_sessions_follow_the_books_time_zone(self, book, tmp_path):
        for zone, session in [("UTC", "london"), ("Asia/Tokyo", "asia"), ("America/New_York", "new york")]:
            assert (
                f"{session} session" in on_book(book, tmp_path / "run", "--timezone", zone, "--dry-run").out
            )

    def test_a_field_serves_only_a_later_book(self, book, tmp_path):
        on_book(book, tmp_path / "run")
        cli("export", tmp_path / "run", "--out", tmp_path / "field.toml")
        flags = ("--field", tmp_path / "field.toml")
        overlapping = write_book(tmp_path / "overlapping.csv", datetime(2024, 1, 20))
        assert "begins after" in on_book(overlapping, tmp_path / "next", *flags).err
        later = write_book(tmp_path / "later.csv", datetime(2024, 6, 1))
        report = on_book(later, tmp_path / "next", *flags, "--json").json()
        assert report["arms"]["frozen"]["success"] > 0.75

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (("--tasks", 121), "Lower --tasks"),
            (("--edge", 0.3), "edge is not a setting of --env trading with --book"),
            (("--column", "profit=4", "--column", "profit=5"), "sets profit twice"),
            (("--encoding", "klingon"), "Unknown --encoding"),
            (("--split", "held-out"), "no held-out split"),
            (("--arms", "growing,curated"), "Only a simulated world"),
        ],
    )
    def test_what_it_cannot_do_is_refused(self, book, tmp_path, flags, message):
        assert message in on_book(book, tmp_path / "run", *flags).err


class TestTriage:
    def run(self, queries, out, *flags):
        return cli(
            "run", "--env", "triage", "--dataset", queries, "--seeds", 2, "--tasks", 30, "--out", out, *flags
        )

    def test_the_follower_learns_from_similar_queries_and_the_controls_take_that_away(
        self, queries, tmp_path
    ):
        arms = self.run(
            queries, tmp_path, *FOLLOWER, "--tasks", 60, "--arms", "empty,growing,controls", "--json"
        ).json()["arms"]
        assert arms["growing"]["success"] > max(
            arms[name]["success"] for name in ("empty", "filler", "uniform", "corrupt")
        )
        assert cli("parity", tmp_path).code == 0

    def test_a_seed_draws_its_labels_and_order_and_no_query_comes_twice(self, queries, tmp_path):
        self.run(queries, tmp_path, *FOLLOWER, "--labels", 2, "--seeds", 4, "--tasks", 25, "--arms", "empty")
        streams = [lines(path) for path in tmp_path.glob("episodes/empty/*")]
        assert all(len({episode["key"]["query"] for episode in stream}) == 25 for stream in streams)
        subsets = {frozenset(episode["label"]["answer"] for episode in stream) for stream in streams}
        assert len(subsets) > 1
        assert {len(subset) for subset in subsets} == {2}

    def test_the_follower_obeys_a_label_of_several_tokens(self, queries, tmp_path):
        self.run(queries, tmp_path, *FOLLOWER, "--seeds", 4, "--k", 1)
        obeyed = set()
        for stream in map(lines, tmp_path.glob("episodes/growing/*")):
            for episode in (episode for episode in stream if episode["retrieved"]):
                assert (
                    episode["steps"][0]["action"]
                    == stream[int(episode["retrieved"][0][1:])]["label"]["answer"]
                )
                obeyed.add(episode["steps"][0]["action"])
        assert len(obeyed) >= 3

    def test_a_run_on_misread_text_says_how_to_finish_it_with_its_own_data(self, queries, tmp_path):
        path, run = tmp_path / "queries.csv", tmp_path / "run"
        path.write_bytes(queries.read_text().replace("days", "дней").encode("cp1251"))
        flags = (*FOLLOWER, "--retriever", "strict")
        assert self.run(path, run, *flags, "--encoding", "cp1252").code == 0
        whole = logs(run)
        os.truncate(run / "episodes/growing/seed-1.jsonl", 1000)
        assert (
            f"fieldlift ablate {run} --arms empty" in self.run(path, run, *flags, "--encoding", "cp1251").err
        )
        assert cli("ablate", run, "--arms", "empty").code == 0
        assert logs(run) == whole

    def test_a_transfer_reads_queries_that_no_writer_saw(self, queries, tmp_path):
        models = ("--writers", "scripted:random", "--readers", "scripted:follower")
        flags = ("--env", "triage", "--dataset", queries, "--seeds", 2, "--tasks", 30, "--out", tmp_path)
        assert "Lower --reader-tasks" in cli("transfer", *models, *flags, "--reader-tasks", 50).err
        assert cli("transfer", *models, *flags, "--reader-tasks", 10).code == 0
        written, read = (
            {e["key"]["query"] for path in tmp_path.glob(f"{role}/*/episodes/*/*") for e in lines(path)}
            for role in ("writers", "readers")
        )
        assert read
        assert not written & read

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (("--labels", 5), "the data set has 4"),
            (("--tasks", 500), "Lower --tasks"),
            (("--arms", "axes"), "no fixed axis"),
        ],
    )
    def test_what_it_cannot_do_is_refused(self, queries, tmp_path, flags, message):
        assert message in self.run(queries, tmp_path, *FOLLOWER, *flags).err


@pytest.mark.parametrize("env", ["trading", "triage"])
def test_a_model_runs_each_environment_with_a_control_and_parity(tiny, queries, tmp_path, env):
    own = ("--dataset", queries) if env == "triage" else ("--symbols", 1)
    flags = (
        "--engine",
        "hf",
        "--seeds",
        1,
        "--tasks",
        20,
        "--arms",
        "empty,growing,uniform",
        "--out",
        tmp_path,
    )
    result = cli("run", "--env", env, *own, "--model", tiny("qwen3"), *flags)
    assert parity_json(tmp_path)["verdict"] == "identical", result.err
    assert any(episode["retrieved"] for episode in lines(tmp_path / "episodes/uniform/seed-1.jsonl"))
    assert "majority so far (no model)" in cli("report", tmp_path).out
