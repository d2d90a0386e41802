from pathlib import Path

import pytest

from fieldlift.config.loading import build_config
from fieldlift.executors.local import Executor
from tests.analysis.known_causes import KNOWN
from tests.field.bridge.test_runs import cut
from tests.field.controls.test_no_experience import METHODS, calls, run
from tests.helpers import FOLLOWER, cli, lines, logs, played, rewrite, success

pytestmark = pytest.mark.usefixtures("no_figures")

WORLDS = Path(__file__).with_name("worlds.py")
SHARED_WORLD = "The seeds share a world, so other-seed can't tell"


def notes(out, arm, seed=1):
    return [line["notes"] for line in calls(out, arm, seed)]


def task_ids(out, seed):
    return [episode["task_id"] for episode in lines(out / f"episodes/empty/seed-{seed}.jsonl")]


def small(out, arms, *flags):
    return cli("run", "--model", "scripted:follower", "--arms", arms, "--tasks", 12, "--out", out, *flags)


def test_another_worlds_field_is_read_by_this_tasks_key_and_does_not_help():
    streams = played(arms="empty,growing,other-seed", difficulty="easy", seeds="1000-1002", tasks=100)
    for seed, donor in [(1000, 1001), (1001, 1000), (1002, 1001)]:
        shown = [
            (episode, int(id[1:])) for episode in streams["other-seed", seed] for id in episode.retrieved
        ]
        assert len(shown) > 30
        for episode, written in shown:
            assert written < episode.task
            assert streams["growing", donor][written].key == episode.key
            assert streams["growing", donor][written].memory_events
    assert success(streams, "other-seed") < success(streams, "empty") + 3 < success(streams, "growing")


@pytest.mark.parametrize("source", ["recent", "summary", "growing+slot=40"])
def test_a_seed_whose_donor_is_its_copy_gets_the_sources_own_slots(source):
    arms, same = f"{source},other-seed@{source}", {"vary": "decoding", "model": "scripted:expert"}
    streams = played(arms=arms, difficulty="easy", seeds=2, tasks=25, **same)
    own, borrowed = (
        [(e.retrieved, e.memory_tokens, e.steps) for e in streams[arm, 1]] for arm in arms.split(",")
    )
    assert borrowed == own
    assert any(tokens for _, tokens, _ in own)


@pytest.mark.parametrize("method", ["Tip", "Tip+on=empty"])
def test_a_method_with_its_own_state_has_the_donors_tasks_before_this_one(method, tmp_path):
    assert (result := run(tmp_path, method, "other-seed")).code == 0, result.err
    assert "share a world" not in result.err
    settled = [[], *([f"Settled {id}."] for id in task_ids(tmp_path, 2)[:-1])]
    assert notes(tmp_path, f"other-seed@plugin.{method.lower()}") == [
        ["Tip: read the signs.", *last] for last in settled
    ]


def test_a_recall_that_changes_the_methods_state_does_not_disturb_the_donor(tmp_path):
    assert run(tmp_path, "CountsUses", "other-seed").code == 0
    assert notes(tmp_path, "other-seed@plugin.counts-uses") == notes(tmp_path, "plugin.counts-uses", 2)


def test_only_its_own_recalls_call_the_writer_and_the_donor_is_replayed_once(tmp_path, monkeypatch):
    reopened = []
    monkeypatch.setattr("fieldlift.field.bridge.memory.BridgedMemory.close", lambda _: reopened.append(1))
    report = run(tmp_path, "Planner", "other-seed", "--json").json()
    arm = "other-seed@plugin.planner"
    assert {row["arm"]: row["writer_calls"] for row in report["metering"]}[arm] == 2 * (1 + 6)
    assert len(reopened) == 2 * 2  # after task 0 of each seed, in the run and in its replay
    assert [slot[1:] for slot in notes(tmp_path, arm)] == [
        slot[1:] for slot in notes(tmp_path, "plugin.planner", 2)
    ]
    own, borrowed = (calls(tmp_path, name)[0]["calls"][:2] for name in ("plugin.planner", arm))
    assert borrowed == own  # The requests have this stream's seeds, and not the donor's.


@pytest.mark.parametrize("source", [f"{METHODS}:Planner", f"{METHODS}:CountsUses", "indexed+tokens=60"])
def test_it_resumes_to_the_same_bytes_even_if_it_was_ahead_of_its_donor(source, tmp_path):
    def start():
        return small(tmp_path, f"empty,{source},other-seed@{source}", "--seeds", 2)

    assert (result := start()).code == 0, result.err
    whole = logs(tmp_path)
    cut(tmp_path, 7)
    for path in tmp_path.glob("*/[pi]*/seed-2.jsonl"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:4]))
    assert start().code == 0
    assert logs(tmp_path) == whole


def test_added_seeds_added_arms_and_several_workers_give_the_same_bytes(tmp_path, monkeypatch):
    whole, grown, shared = (tmp_path / name for name in ("whole", "grown", "shared"))
    assert run(whole, "Planner", "other-seed", "--seeds", 3).code == 0
    source = f"{METHODS}:Planner"
    cli("run", *FOLLOWER, "--arms", f"empty,{source}", "--seeds", 2, "--tasks", 6, "--out", grown)
    assert cli("ablate", grown, "--arms", f"other-seed@{source}").code == 0
    assert run(grown, "Planner", "other-seed", "--seeds", "3-3").code == 0
    monkeypatch.setattr(Executor, "workers", 2)
    assert run(shared, "Planner", "other-seed", "--seeds", 3).code == 0
    assert logs(grown) == logs(shared) == logs(whole)


def test_parity_is_bound_to_the_donors_log(tmp_path):
    assert run(tmp_path, "Planner", "other-seed", "--seeds", 3).code == 0

    def change(records):
        records[2]["calls"][-1]["text"] = "sideways"

    rewrite(tmp_path / "calls/plugin.planner/seed-1.jsonl", change)
    stale = cli("report", tmp_path)
    assert stale.code == 3
    assert "for plugin.planner, other-seed@plugin.planner" in " ".join(stale.err.split())
    assert cli("parity", tmp_path, "--plugin", f"{METHODS}:Planner").code == 3


def test_redoing_an_edited_method_redoes_both_controls_and_ablate_needs_no_finished_code(tmp_path):
    file, out = tmp_path / "tip.py", tmp_path / "run"
    file.write_text(METHODS.read_text())
    arms = f"empty,growing,{file}:Tip,no-experience@{file}:Tip,other-seed@{file}:Tip"
    assert small(out, arms, "--seeds", 2).code == 0
    assert cli("ablate", out, "--arms", "filler").code == 0
    edited = tmp_path / "edited.py"
    edited.write_text(METHODS.read_text().replace("read the signs", "ask the way"))
    assert cli("ablate", out, "--redo", f"no-experience@{edited}:Tip").code == 2
    assert cli("ablate", out, "--redo", f"{edited}:Tip").code == 0
    for control in ("no-experience", "other-seed"):
        assert {slot[0] for slot in notes(out, f"{control}@plugin.tip")} == {"Tip: ask the way."}


@pytest.mark.parametrize(
    ("settings", "source", "included"),
    [
        ({}, "recent", True),
        ({}, "plugin.tip", True),
        ({"env": "trading"}, "recent", True),
        ({"env": "twc"}, "recent", True),
        ({}, "growing", False),
        ({"seeds": 1}, "recent", False),
        ({"env": "qa"}, "recent", False),
        ({"env": "qa", "vary": "decoding", "temperature": 1}, "recent", True),
        ({"env": "triage"}, "recent", False),
        ({"env": "trading", "book": "book.csv"}, "recent", False),
        ({"field": "field.json"}, "recent", False),
    ],
)
def test_the_group_has_it_for_methods_that_have_a_sound_donor(settings, source, included):
    kinds = [arm.kind_name for arm in build_config(settings).expand_arms([f"controls@{source}"])]
    assert ("other-seed" in kinds) == included


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--seeds", 1), "it needs two seeds or more"),
        (("--seeds", 2, "--env", f"{WORLDS}:TestSet"), "the seeds share tasks"),
    ],
)
def test_without_a_donor_it_is_refused_by_name_and_left_out_of_the_group(flags, reason, tmp_path):
    refused = small(tmp_path, "empty,recent,other-seed@recent", *flags)
    assert (refused.code, logs(tmp_path)) == (2, {})
    assert f"other-seed@recent can't be run, since {reason}" in " ".join(refused.err.split())
    grouped = small(tmp_path, "empty,recent,controls@recent", *flags, "--json")
    assert "other-seed@recent" not in grouped.json()["arms"]
    assert f"other-seed is left out for recent, since {reason}" in " ".join(grouped.err.split())
    plugin = ("--plugin", flags[-1]) if "--env" in flags else ()
    assert cli("ablate", tmp_path, "--arms", "controls@recent", *plugin).code == 0
    assert reason in cli("ablate", tmp_path, "--arms", "other-seed@recent", *plugin).err


@pytest.mark.parametrize(
    ("flags", "note"),
    [(("--vary", "decoding"), SHARED_WORLD), (("--env", f"{WORLDS}:Recurring"), "may share a world")],
)
def test_a_shared_world_is_noted_before_the_run_and_in_the_report(flags, note, tmp_path):
    result = small(tmp_path, "empty,growing,other-seed", "--seeds", 2, *flags, "--json")
    assert sum(note in each for each in result.json()["notes"]) == 1
    assert note in " ".join(result.err.split())


@pytest.mark.parametrize(("env", "code"), [("TwoEpochs", 2), ("AnswerKey", 0)])
def test_a_second_epoch_does_not_hide_that_a_donor_meets_tasks_first(env, code, tmp_path):
    flags = ("--env", f"{KNOWN}:{env}", "--arms", "empty,growing,other-seed", "--seeds", 3, "--tasks", 120)
    assert cli("run", *FOLLOWER[:2], *flags, "--dry-run", "--out", tmp_path).code == code
