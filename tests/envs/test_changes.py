from collections import Counter

import pytest

from fieldlift.config.loading import build_config
from fieldlift.envs.delivery.bursts import CUE
from fieldlift.envs.trading.simulator import gross_chances
from fieldlift.field.storage_gates import kind_of
from tests.helpers import FOLLOWER, cli


def env(seed=1000, **settings):
    return build_config({"tasks": 200, **settings}).environment(seed)


def truths(world, indexes):
    return [(world.task_at(index), dict(world.truth(index))) for index in indexes]


@pytest.mark.parametrize("name", ["delivery", "trading"])
def test_drift_changes_answers_from_its_task_on_and_none_before(name):
    still, drifting = env(env=name), env(env=name, drift=True, change_at=0.25, drift_share=1.0)
    assert truths(still, range(50)) == truths(drifting, range(50))
    assert truths(still, range(50, 200)) != truths(drifting, range(50, 200))
    assert drifting.true_rules(49) == still.true_rules() != drifting.true_rules(50)


def test_the_share_of_deliverys_rules_that_drift_is_as_asked_and_tasks_keep_to_them():
    world = env(drift=True, difficulty="easy", drift_share=0.25)
    pairs = zip(world.true_rules(99), world.true_rules(100), strict=True)
    moved = {
        (key["family"], stage) for (key, old), (_, new) in pairs for stage in old if old[stage] != new[stage]
    }
    assert len(moved) == 3
    exceptions = {building.name for building in world.inner.buildings if building.exception is not None}
    for task, truth in truths(world, range(200)):
        assert ((task.key, truth) in world.true_rules(task.index)) != (task.id.split("/")[2] in exceptions)


def test_after_drift_trades_follow_the_turned_edges():
    world = env(env="trading", drift=True, drift_share=1.0, edge=0.4, tasks=4000)
    first = gross_chances(1000, world.inner._spec, noise=False)

    def obeyed(indexes):
        edged = [(first.get(tuple(task.key.values()), 0.5), truth) for task, truth in truths(world, indexes)]
        hits = [(chance > 0.5) == (truth["Call"] == "profitable") for chance, truth in edged if chance != 0.5]
        return sum(hits) / len(hits)

    assert obeyed(range(2000)) > 0.85
    assert obeyed(range(2000, 4000)) < 0.15


def test_among_bursts_one_offs_come_once_and_one_family_stops_recurring():
    world = env(bursts=True, tasks=600)
    tasks = [world.task_at(index) for index in range(600)]
    visits = Counter(task.key["family"] for task in tasks)
    assert {visits[task.key["family"]] for task in tasks if not world.recurs(task.index)} == {1}
    assert max(visits.values()) > 8

    def families(part, recurs):
        return {kind_of(task.key["family"]) for task in part if world.recurs(task.index) == recurs}

    assert not families(tasks[:300], True) & families(tasks[:300], False)
    (shifted,) = families(tasks[:300], True) & families(tasks[300:], False)
    assert shifted not in families(tasks[300:], True)
    marked = Counter((world.recurs(task.index), CUE in task.text) for task in tasks)
    assert marked[True, True] > marked[True, False] > 0 < marked[False, True] < marked[False, False]
    assert env(bursts=True, tasks=600).task_at(599) == tasks[599]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--drift", "--world", "noise"), "no rules to drift"),
        (("--change-at", 0.3), "needs --drift or --bursts"),
        (("--drift-share", 0.3), "needs --drift"),
        (("--drift", "--tasks", 1), "No task would come after"),
        (("--arms", "growing+store=greedy"), "preset `budgets`"),
        (("--arms", "indexed", "--budget", 5), "takes no --budget"),
        (("--arms", "indexed+read=often"), "agent or start or mishap or never"),
        (("--arms", "majority", "--retriever", "semantic"), "needs --retriever strict"),
    ],
)
def test_a_change_that_could_do_nothing_is_refused(tmp_path, flags, message):
    result = cli("run", *FOLLOWER, *flags, "--out", tmp_path / "run")
    assert (result.code, message in result.err) == (2, True), result.err


@pytest.mark.usefixtures("no_figures")
def test_a_title_names_the_memories_that_a_budget_does_not_limit(tmp_path):
    flags = "--arms empty,growing,bm25 --budget 2 --seeds 1 --tasks 4"
    result = cli("run", *FOLLOWER, *flags.split(), "--out", tmp_path)
    assert "--budget 2 (not for bm25)" in result.prose


@pytest.mark.usefixtures("no_figures")
def test_a_gate_that_admits_few_tasks_is_named_as_the_cause(tmp_path):
    flags = "--env reasoning-gym --reveal --gate success --retriever strict --seeds 1 --tasks 12"
    result = cli("run", "--model", "scripted:random", *flags.split(), "--out", tmp_path)
    assert "Try --gate off" in result.prose
