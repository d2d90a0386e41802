"""Whole runs, with a mock reader that is right only when its prompt holds the evidence."""

import json
import shlex
from statistics import mean
from types import SimpleNamespace

import numpy as np
import pytest

from fieldlift.data.user_data import UserData
from fieldlift.envs.conversations.files import JsonFile
from fieldlift.envs.conversations.locomo import read_locomo
from tests.envs.conversations.samples import (
    SECRET,
    THINGS,
    conversation,
    locomo,
    longmemeval_entry,
    reader_of,
    saved,
)
from tests.helpers import cli, lines, played
from tests.mock_server import serving

pytestmark = pytest.mark.usefixtures("no_figures")

PLUGIN = """
import json
from dataclasses import asdict


class Spy:
    '''It shows all that it has ever been given, so that the log of its prompts holds that.'''

    def __init__(self):
        self.given = []

    def settle(self, experience, field):
        self.given.append(json.dumps(asdict(experience), default=str))

    def recall(self, task, field):
        self.given.append(json.dumps(asdict(task)))
        return self.given
"""
DISPUTES = [
    {"question_id": "locomo_0_qa3", "error_type": "HALLUCINATION"},
    {"question_id": "locomo_0_qa1", "error_type": "WRONG_CITATION"},
    "locomo_1_qa3",
    "locomo_9_qa1",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locomo")
    (folder / "spy.py").write_text(PLUGIN)
    flags = ["--env", "locomo", "--dataset", saved(folder / "locomo.json", locomo()), "--k", 2]
    flags += ["--disputed", saved(folder / "errors.json", DISPUTES), "--context", 30_000]
    flags += ["--arms", f"empty,bm25,evidence,full-history,controls@bm25,{folder}/spy.py:Spy"]
    with serving() as mock, pytest.MonkeyPatch.context() as patch:
        patch.setattr("fieldlift.analysis.files.save_figures", lambda *_: [])
        mock.trouble = reader_of(locomo())
        result = cli("run", *flags, "--model", "big", "--base-url", mock.url, "--out", folder / "run")
        assert result.code == 0, result.err
        report = cli("report", folder / "run", "--json").json()
    rows = {(row["arm"], row["category"]): row for row in report["by_category"]}
    return SimpleNamespace(folder=folder / "run", summary=result.prose, report=report, rows=rows)


def prompts(run, arm, seed):
    calls = (call for line in lines(run.folder / f"calls/{arm}/seed-{seed}.jsonl") for call in line["calls"])
    return [call["prompt"] for call in calls]


def test_asking_every_question_is_the_default_and_needs_no_note(run):
    assert run.report["config"]["tasks"] == run.report["tasks"] < 100
    assert "can supply only" not in run.summary


def test_a_run_with_no_field_suggests_an_arm_that_works_on_conversations(tmp_path):
    flags = ("--env", "locomo", "--dataset", saved(tmp_path / "locomo.json", locomo()), "--arms", "empty")
    assert cli("run", *flags, "--model", "scripted:random", "--out", tmp_path / "run").code == 0
    error = cli("export", tmp_path / "run", "--out", tmp_path / "field.toml").err
    command = error.split("`")[1]
    assert cli(*shlex.split(command[command.index(" ablate ") :])).code == 0
    assert cli("export", tmp_path / "run", "--out", tmp_path / "field.toml").code == 0


def test_each_arm_scores_what_its_evidence_recall_predicts(run):
    scores = {arm: row["success"] for arm, row in run.report["arms"].items()}
    assert (scores["empty"], scores["irrelevant@bm25"]) == (0, 0)
    assert (scores["evidence"], scores["full-history"]) == (1, 1)
    assert 0.7 < scores["bm25"] < 0.9
    for (arm, category), row in run.rows.items():
        if arm in ("bm25", "uniform@bm25", "evidence", "full-history"):
            assert row["evidence_recall"] == pytest.approx(row["score"]), (arm, category)
        else:
            assert row["evidence_recall"] is None
    assert (run.rows["bm25", "3 open-domain"]["score"], run.rows["bm25", "2 temporal"]["score"]) == (0, 1)


def test_every_history_is_played_and_is_the_unit_of_the_interval(run):
    assert (run.report["seeds"], run.report["metric"]) == ([1, 2, 3], "f1")
    assert run.rows["bm25", "all"]["questions"] == 12 + 8 + 16
    assert run.report["intervals"]["over"] == "conversations"
    assert "3 conversations, 36 questions" in run.summary
    assert "it acts at random, on 3 conversations, 36 questions" in run.summary
    assert "each conversation as one unit" in run.summary
    assert any("Category 5" in note for note in run.report["notes"])
    assert run.report["warnings"] == []
    lift = next(lift for lift in run.report["lifts"] if lift["arm"] == "uniform@bm25")
    by_history = [seed["success"]["uniform@bm25"] for seed in run.report["per_seed"]]
    assert lift["mean_pp"] == pytest.approx(100 * mean(by_history))


def test_random_messages_decide_the_verdict(run):
    (ablation,) = run.report["ablations"]
    assert (ablation["verdict"]["code"], ablation["not_run"]) == ("relevant-experience", [])


def test_the_lift_is_also_given_without_disputed_answers(run):
    row = run.rows["bm25", "undisputed"]
    assert row["questions"] == 34
    assert row["lift_pp"] == pytest.approx(100 * mean([9 / 11, 6 / 7, 12 / 16]))
    assert "On the 34 undisputed questions" in run.summary


def test_arms_differ_only_in_the_slot(run):
    for plain, filled in zip(prompts(run, "empty", 1), prompts(run, "evidence", 1), strict=True):
        before, _, rest = filled.partition("From the conversation:\n")
        note, _, after = rest.partition("\n")
        assert before + after == plain
        assert note.startswith("[1:56 pm on ")


def test_a_memory_gets_its_own_history_in_order_and_nothing_else(run):
    (spy,) = (arm for arm in run.report["arms"] if "spy" in arm)
    for episode in lines(run.folder / f"calls/{spy}/seed-2.jsonl")[2:]:
        *sessions, question = map(json.loads, episode["notes"])  # No earlier question has left a trace.
        messages = [message for session in sessions for message in session["messages"]]
        turns = [turn for name in ("session_1", "session_2") for turn in locomo()[1]["conversation"][name]]
        assert [(m["speaker"], m["text"]) for m in messages] == [(t["speaker"], t["text"]) for t in turns]
        assert messages[-1]["date"] == "1:56 pm on 2 May, 2023"
        assert "name2" not in str(question)
        assert SECRET not in str(episode)


def scripted(tmp_path, *flags, env="locomo", entries=None):
    data = saved(tmp_path / "data.json", entries or locomo())
    common = ("--env", env, "--dataset", data, "--model", "scripted:expert", "--out", tmp_path / "run")
    return cli("run", *common, *flags)


def test_longmemeval_has_a_memory_for_each_question(tmp_path):
    entries = [longmemeval_entry(number, abstains=number == 4) for number in range(1, 5)]
    report = scripted(tmp_path, "--json", env="longmemeval", entries=entries).json()
    rows = {row["category"]: row for row in report["by_category"] if row["arm"] == "bm25"}
    sizes = {"abstention": 1, "knowledge-update": 1, "single-session-user": 2, "all": 4}
    assert {name: row["questions"] for name, row in rows.items()} == sizes
    assert (rows["all"]["evidence_recall"], rows["abstention"]["evidence_recall"]) == (1, None)
    last = lines(tmp_path / "run/calls/bm25/seed-3.jsonl")[-1]
    assert last["notes"][0] == "[2023/05/22 (Mon) 10:00] user: My kayak is called name3."
    assert "Today is 2023/06/01 (Thu) 09:00." in last["calls"][0]["prompt"]
    assert "_abs" not in (tmp_path / "run/episodes/bm25/seed-4.jsonl").read_text()


def test_tasks_takes_a_sample_of_each_historys_questions(tmp_path):
    report = scripted(tmp_path, "--tasks", 10, "--arms", "empty", "--json").json()
    assert report["by_category"][-1]["questions"] == 10 + 8 + 10
    asked = [
        line["task_id"].rpartition("question")[2]
        for line in lines(tmp_path / "run/episodes/empty/seed-3.jsonl")
    ]
    assert len(set(asked)) == 10
    assert max(map(int, asked)) > 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--seeds", 4), "There is no history 4"),
        (("--arms", "empty,growing"), "growing works on an agent's own attempts"),
        (("--arms", "bm25,demos@bm25"), "demos@bm25 works on an agent's own attempts"),
        (("--split", "held-out"), "Drop --split"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, flags, message):
    result = scripted(tmp_path, *flags)
    assert (result.code, message in " ".join(result.err.split())) == (2, True), result.err


def test_embedding_shows_the_closest_messages_first(tmp_path, monkeypatch):
    def embed(model, revision, text):
        """Texts are close if they name the same thing."""
        vector = np.array([0.1, *(thing in text for thing in THINGS)], dtype="float32")
        return vector / np.linalg.norm(vector)

    monkeypatch.setattr("fieldlift.runner.context.embed", embed)
    file = JsonFile(str(saved(tmp_path / "data.json", [conversation(1, 1, 4)])), "")
    records = UserData.of(read_locomo(file))
    streams = played(env="locomo", records=records, arms="embedding", seeds=1, k=2)
    session, *questions = streams["embedding", 1]
    texts = {event.id: event.text for event in session.memory_events}
    about_things = [each for each in questions if "called" in each.key["subject"]]
    assert [len(each.retrieved) for each in about_things] == [2, 2, 2]
    assert all(each.key["subject"].split()[3] in texts[each.retrieved[0]] for each in about_things)


def test_a_plan_counts_every_historys_questions(tmp_path):
    data = saved(tmp_path / "data.json", locomo())
    plan = cli("plan", "--env", "locomo", "--dataset", data, "--model", "scripted:follower", "--json").json()
    assert {arm["arm"]: arm["calls"] for arm in plan["arms"]} == dict.fromkeys(
        ["empty", "bm25", "evidence"], 36
    )


def test_bm25_keeps_episodes_where_there_are_no_messages(tmp_path):
    flags = ("--model", "scripted:follower", "--seeds", 1, "--tasks", 5, "--out", tmp_path / "run")
    assert "delivery cites none" in " ".join(cli("run", *flags, "--arms", "evidence").err.split())
    assert cli("run", *flags, "--arms", "bm25").code == 0
    episodes = lines(tmp_path / "run/episodes/bm25/seed-1.jsonl")
    assert [bool(episode["retrieved"]) for episode in episodes] == [False, True, True, True, True]
