from dataclasses import replace

import numpy as np
import pytest

from fieldlift.analysis.stats.novelty import Novelty, nearest_earlier, reading_on_novelty
from fieldlift.field.nearest import NearestRetriever
from fieldlift.seeding import Draws
from tests.analysis.known_causes import KNOWN, write_queries
from tests.helpers import FOLLOWER, cli, lines, results

pytestmark = pytest.mark.usefixtures("no_figures")


def test_an_answer_key_has_no_lift_on_new_tasks_and_the_summary_says_so(tmp_path):
    flags = ("--env", f"{KNOWN}:AnswerKey", "--seeds", 3, "--tasks", 80, "--out", tmp_path)
    result = cli("run", "--model", "scripted:follower", *flags)
    assert (
        "All of the lift is on repeated tasks: every new task ended as it did with no memory." in result.prose
    )
    assert "Averaged over seeds, the lift of growing is +0.00 (-" in result.prose
    report = cli("report", tmp_path, "--json").json()
    (row,) = report["novelty"]
    distinct = sum(len({e["key"]["word"] for e in lines(log)}) for log in tmp_path.glob("episodes/empty/*"))
    assert row["new"] == {
        "tasks": distinct,
        "mean_pp": 0,
        "t_ci_pp": pytest.approx([-300 / distinct, 300 / distinct], rel=0.02),
    }
    assert row["repeated"]["tasks"] == 240 - distinct
    assert row["repeated"]["mean_pp"] > report["lifts"][0]["mean_pp"] > 0
    assert "All of the lift is on repeated tasks" in report["ablations"][0]["verdict"]["text"]
    assert (report["similarity"], report["intervals"]["over"]) == ([], "seeds")


def test_the_split_is_by_key_and_each_part_is_a_mean_over_seeds():
    found = results(empty=[[0, 0, 0, 0], [0, 0, 1, 0]], growing=[[1, 0, 1, 1], [0, 0, 1, 1]])
    found = replace(found, keys=np.array([[7, 8, 7, 7], [7, 9, 5, 9]]))
    novelty = Novelty.of(found, "growing")
    assert (novelty.new.tasks, novelty.new.mean_pp) == (5, 25)
    assert (novelty.repeated.tasks, novelty.repeated.mean_pp) == (3, 100)
    assert reading_on_novelty(found, "growing") == "not-shown-on-new"


def test_similarity_is_that_of_the_nearest_retriever(monkeypatch):
    monkeypatch.setattr("fieldlift.analysis.stats.novelty.ROWS_AT_ONCE", 7)
    draws, words = Draws(1), ["Red", "red", "cup", "box", "on", "?", "猫犬", ""]
    keys = [
        {axis: " ".join(draws.shuffled(words)[: draws.between(0, 3)]) for axis in "ab"} for _ in range(30)
    ]
    similarity = NearestRetriever().similarity
    expected = [max((similarity(key, other) for other in keys[:n]), default=0) for n, key in enumerate(keys)]
    assert nearest_earlier(keys) == pytest.approx(expected)


def test_free_text_keys_get_a_lift_for_each_band_of_similarity(tmp_path):
    flags = ("--env", "triage", "--dataset", write_queries(tmp_path), "--retriever", "nearest", "--seeds", 2)
    report = cli("run", *FOLLOWER[:2], *flags, "--tasks", 40, "--out", tmp_path / "run", "--json").json()
    assert report["novelty"][0]["repeated"] == {"tasks": 0, "mean_pp": None, "t_ci_pp": None}
    first, *others = report["similarity"]
    assert (first["from"], first["tasks"], first["mean_pp"]) == (0, 2, 0)
    assert sum(row["tasks"] for row in others) == 78
