import csv
import json
import re
import shlex
import shutil

import pytest

from tests.analysis.notes.planted import BAD, FILE, HARMLESS, PLANTED_AT
from tests.envs.conversations.samples import locomo, reader_of, saved
from tests.helpers import cli, lines, rewrite
from tests.mock_server import chat, serving

DOORS = ("--model", "scripted:follower", "--env", f"{FILE}:Doors", "--seeds", 2)
METHODS = ["InField", "OwnStore", "OwnStore+join=lines", "OwnStore+join=spaces", "WrittenStore", "Silent"]
IN_FIELD = "plugin.in-field"
LEFT_OUT = 20
pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    arms = ",".join(["empty", "growing", "filler", *(f"{FILE}:{name}" for name in METHODS)])
    with serving() as writer:
        writer.answer = lambda *_: (200, chat(json.dumps({"tip": BAD})))
        flags = ["--writer-model", "mock", "--writer-base-url", writer.url, "--control-share", 0.5]
        flags += ["--env-arg", f"broken_task={LEFT_OUT}", "--tasks", 42, "--arms", arms]
        return folder, cli("run", *DOORS, *flags, "--out", folder, "--json").json()


def of(report, arm):
    return next(row for row in report["changes"] if row["arm"] == arm)


def table(folder, name):
    with (folder / "report" / "tables" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def assert_agrees_with_lifts(report):
    lifts = {lift["arm"]: lift["mean_pp"] for lift in report["lifts"]}
    for row in report["changes"]:
        assert 100 * (row["gained"] - row["lost"]) / row["tasks"] == pytest.approx(lifts[row["arm"]])


@pytest.mark.parametrize(
    ("arm", "written_in"),
    [
        (IN_FIELD, PLANTED_AT),
        ("plugin.written-store", PLANTED_AT),
        ("plugin.own-store", None),
        ("plugin.own-store+join=lines", None),
        ("plugin.own-store+join=spaces", None),
    ],
)
def test_a_planted_note_is_at_the_top_on_every_seed(run, arm, written_in):
    found = of(run[1], arm)
    top = found["most_harmful"][:2]
    origin = "unknown" if written_in is None else "written"
    assert {entry["seed"] for entry in top} == {1, 2}
    for entry in top:
        assert entry["notes"] == [{"text": BAD, "origin": origin, "written_in": written_in, "first_shown": 5}]
        assert {5, 10, 25, 35, 40} <= set(entry["broken_tasks"]) <= {5, 10, 15, 25, 30, 35, 40}
    assert sum(entry["broke"] for entry in top) == found["broke"]


def test_the_counts_are_those_of_the_logs_and_agree_with_the_lift(run):
    folder, report = run
    assert_agrees_with_lifts(report)
    assert of(report, IN_FIELD)["tasks"] == 2 * 41
    expected = []
    for seed in (1, 2):
        logs = (lines(folder / "episodes" / arm / f"seed-{seed}.jsonl") for arm in (IN_FIELD, "empty"))
        for own, other in zip(*logs, strict=True):
            if own["success"] != other["success"]:
                expected.append((str(seed), str(own["task"]), "fixed" if own["success"] else "broke"))
    rows = [row for row in table(folder, "changed_tasks") if row["arm"] == IN_FIELD]
    assert [(row["seed"], row["task"], row["change"]) for row in rows] == expected


def test_the_whole_ranking_is_saved(run):
    rows = [row for row in table(run[0], "note_ranking") if row["arm"] == IN_FIELD]
    assert [row["text"] for row in rows[:2]] == [BAD, BAD]
    harmless = next(row for row in rows if row["text"] == HARMLESS and row["seed"] == rows[0]["seed"])
    assert harmless["broken_tasks"] == rows[0]["broken_tasks"]


def test_the_report_calls_it_an_association_and_names_a_memory_that_showed_nothing(run):
    text = (run[0] / "report" / "report.md").read_text()
    assert "an association, and not a cause" in text
    assert "plugin.silent fixed 0 and broke 0. It showed no note on any of these tasks." in text


def test_another_baseline_is_followed(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "run")
    report = cli("report", folder, "--baseline", "growing", "--json").json()
    assert_agrees_with_lifts(report)
    assert "growing" not in [row["arm"] for row in report["changes"]]
    row = of(report, IN_FIELD)
    shown = cli("show", folder, "--changes", "--arm", IN_FIELD, "--baseline", "growing").prose
    assert f"with growing on 82 tasks, {IN_FIELD} fixed {row['fixed']} and broke {row['broke']}." in shown


def test_show_gives_the_same_ranking_with_commands_that_work(run):
    folder, report = run
    top = of(report, IN_FIELD)["most_harmful"][0]
    out = cli("show", folder, "--notes", "--arm", IN_FIELD).out
    assert f"1. Seed {top['seed']}, share {top['share']:+.2f}, shown on 7 tasks\n   > {BAD}\n" in out
    author, broken = (shlex.split(line) for line in re.findall(r"fieldlift (show .*)", out)[:2])
    assert f"Memory: add d{PLANTED_AT} {BAD}" in cli(*author).out
    episode = cli(*broken).out
    assert BAD in episode
    assert "Outcome: failure" in episode


def test_show_ranks_the_notes_of_every_memory_unless_one_is_named(run):
    folder, report = run
    shown = cli("show", folder, "--notes").prose
    for row in report["changes"]:
        assert f"tasks, {row['arm']} fixed {row['fixed']} and broke {row['broke']}." in shown
    assert "# The notes of plugin.own-store that are most associated with broken tasks" in shown


def test_show_lists_the_changed_tasks_of_one_seed(run):
    out = cli("show", run[0], "--changes", "--seed", 2).out
    rows = [row for row in table(run[0], "changed_tasks") if (row["arm"], row["seed"]) == ("growing", "2")]
    assert rows
    assert re.findall(r"--arm growing --seed (\d+) --task (\d+)", out) == [("2", row["task"]) for row in rows]


def test_a_control_is_compared_on_its_own_sample(run):
    folder, _ = run
    logged = [line for seed in (1, 2) for line in lines(folder / "episodes/filler" / f"seed-{seed}.jsonl")]
    played = sum(line["task"] != LEFT_OUT for line in logged)
    assert played < 82
    assert f"on {played} tasks, filler fixed 0" in cli("show", folder, "--changes", "--arm", "filler").prose


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--notes --arm filler", "Its source is --arm growing"),
        ("--changes --arm empty", "is the baseline"),
        ("--changes --seed 9", "Its seeds are 1, 2"),
        ("--changes --baseline recent", "baseline"),
        ("--notes --task 3", "Drop --task"),
        ("--baseline growing", "is for --changes and --notes"),
    ],
)
def test_show_refuses_what_it_cannot_answer(run, flags, cause):
    result = cli("show", run[0], *flags.split())
    assert result.code == 2
    assert cause in result.err


def test_show_gives_no_counts_without_parity(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "run")
    rewrite(folder / "episodes/growing/seed-1.jsonl", lambda episodes: episodes[7].update(success=False))
    assert cli("show", folder, "--changes").code == 3
    assert cli("show", folder, "--changes", "--allow-unverified").out.startswith("UNVERIFIED")


def test_with_training_only_test_tasks_count_and_the_author_is_a_training_task(tmp_path):
    flags = ["--train", 8, "--eval-every", 4, "--tasks", 10, "--arms", f"empty,{FILE}:InField"]
    report = cli("run", *DOORS, *flags, "--out", tmp_path, "--json").json()
    assert_agrees_with_lifts(report)
    found = of(report, IN_FIELD)
    top = found["most_harmful"][0]
    assert found["tasks"] == 20
    assert (top["notes"][0]["text"], top["notes"][0]["written_in"], top["shown"]) == (BAD, PLANTED_AT, 2)
    assert set(top["broken_tasks"]) <= {10, 15}


def test_a_note_that_is_planted_in_an_imported_field_is_at_the_top(run, tmp_path):
    file = tmp_path / "field.json"
    assert cli("export", run[0], "--arm", "growing", "--out", file).code == 0
    exported = json.loads(file.read_text())
    for field in exported["fields"]:
        field["deposits"].append({"key": {"room": "1"}, "text": BAD})
        field["seen"] = []
    file.write_text(json.dumps(exported))
    flags = ["--field", file, "--tasks", 12, "--arms", "empty,frozen", "--out", tmp_path / "run"]
    top = of(cli("run", *DOORS, *flags, "--json").json(), "frozen")["most_harmful"][0]
    assert top["notes"][0] == {"text": BAD, "origin": "imported", "written_in": None, "first_shown": 1}


def test_a_conversations_messages_are_ranked_by_their_scores(tmp_path):
    dataset = saved(tmp_path / "locomo.json", locomo())
    flags = ["--env", "locomo", "--dataset", dataset, "--seeds", 2, "--tasks", 8, "--arms", "empty,evidence"]
    with serving() as server:
        server.trouble = reader_of(locomo())
        flags += ["--model", "mock", "--server-api", "chat", "--base-url", server.url]
        report = cli("run", *flags, "--out", tmp_path / "run", "--json").json()
    assert_agrees_with_lifts(report)
    top = of(report, "evidence")["most_helpful"][0]
    history = lines(tmp_path / "run/episodes/evidence" / f"seed-{top['seed']}.jsonl")
    note = top["notes"][0]
    assert note["text"] in [event["text"] for event in history[note["written_in"]]["memory_events"]]
    assert "fixed if its F1 was higher" in (tmp_path / "run/report/report.md").read_text()
