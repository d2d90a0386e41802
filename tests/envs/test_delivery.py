import hashlib
from collections import Counter
from itertools import product

import pytest

from fieldlift.envs.delivery.difficulty import DETOUR, DIFFICULTIES, PENALTY
from fieldlift.records import INVALID, WORKED
from tests.helpers import environment, played, success

LEVELS = list(DIFFICULTIES)


def delivery(seed, level="standard", noise=False, held_out=False):
    world, split = "noise" if noise else "rules", "held-out" if held_out else "main"
    return environment(seed, difficulty=level, world=world, split=split)


def right_way(junction):
    return next(way for way, result in junction.results.items() if result == WORKED)


def walk(env, index, actions):
    attempt = env.start(index)
    for action in actions:
        if attempt.observe():
            attempt.act(action)
    return attempt


@pytest.mark.parametrize(("level", "noise"), list(product(LEVELS, [False, True])))
def test_the_oracle_always_wins_at_the_optimal_cost(level, noise):
    for seed, index in product(range(1000, 1003), range(100)):
        env = delivery(seed, level, noise)
        outcome = walk(env, index, map(right_way, env.inner.layout(index))).outcome()
        assert outcome.success
        assert outcome.cost == outcome.optimal_cost


def test_no_route_beats_the_optimum():
    env = delivery(1000, "hard")
    for index in range(10):
        routes = product(
            *([w for w, r in j.results.items() if r in (WORKED, DETOUR)] for j in env.inner.layout(index))
        )
        outcomes = [walk(env, index, route).outcome() for route in routes]
        assert min(o.cost for o in outcomes if o.success) == outcomes[0].optimal_cost


def test_a_wrong_way_costs_extra_and_is_not_offered_again():
    env = delivery(1000, "easy")
    layout = env.inner.layout(0)
    wrong, result = next(item for item in layout[0].results.items() if item[1] != WORKED)
    seen = walk(env, 0, [wrong]).observe()
    assert wrong not in seen.actions
    assert f"Tried: {wrong} ({result})." in seen.text
    outcome = walk(env, 0, [wrong, *map(right_way, layout)]).outcome()
    assert outcome.cost == outcome.optimal_cost + PENALTY[result]


def test_an_agent_that_never_names_an_action_fails_at_the_budget():
    env = delivery(1000)
    attempt = env.start(0)
    while attempt.observe():
        assert attempt.act(None) == INVALID
    assert not attempt.outcome().success


def test_two_wrong_tries_fit_in_a_clean_win_on_easy():
    env = delivery(1000, "easy")
    worst = max(PENALTY[mishap] for mishap in DIFFICULTIES["easy"].mishaps)
    assert all(2 * worst * 5 <= walk(env, index, []).outcome().optimal_cost for index in range(300))


@pytest.mark.parametrize("level", LEVELS)
def test_every_axis_changes_the_right_way_somewhere(level):
    for seed in range(1, 21):
        rules = delivery(seed, level).inner.rules.values()
        varying = {rule.axis for rule in rules if len(set(rule.ways.values())) > 1}
        assert varying == {"direction", "session", "streak"}
        assert len({tuple(rule.ways.values()) for rule in rules}) > 3


def test_a_few_buildings_break_their_familys_rule():
    env = delivery(1000)
    broken = [
        any(
            right_way(j) != env.inner.rules[task.key["family"], j.stage.name].way(task.key)
            for j in env.inner.layout(task.index)
        )
        for task in map(env.task_at, range(1000))
    ]
    assert 30 < sum(broken) < 150


def test_handwritten_signs_lie_more_often_than_printed_ones():
    env, right, seen = delivery(1000, "hard"), Counter(), Counter()
    for junction in (j for index in range(500) for j in env.inner.layout(index)):
        for sign in (sight for sight in junction.sights if "sign" in sight):
            seen[sign.split()[1]] += 1
            right[sign.split()[1]] += sign.endswith(f"{right_way(junction)}.")
    assert right["handwritten"] / seen["handwritten"] < 0.2 < 0.45 < right["printed"] / seen["printed"]


def test_option_order_says_nothing_of_the_right_way():
    env = delivery(1000, "easy")
    places = Counter(
        list(j.results).index(right_way(j)) for index in range(600) for j in env.inner.layout(index)
    )
    assert all(530 < places[place] < 670 for place in range(3))


def test_the_held_out_split_has_the_same_rules_in_other_buildings():
    main, held_out = delivery(5), delivery(5, held_out=True)
    assert main.inner.rules == held_out.inner.rules != delivery(6).inner.rules
    assert not {b.name for b in main.inner.buildings} & {b.name for b in held_out.inner.buildings}


def test_the_simulator_changes_only_with_its_version():
    envs = [delivery(1, *rest) for rest in product(LEVELS, [False, True], [False, True])]
    text = repr(
        [
            (env.instructions, env.task_at(index), env.inner.layout(index))
            for env in envs
            for index in range(30)
        ]
    )
    assert (envs[0].about.version, hashlib.sha256(text.encode()).hexdigest()[:16]) == (1, "abf5812a723762ba")


@pytest.mark.integration
class TestCalibration:
    def test_an_agent_that_ignores_notes_has_a_lift_of_exactly_zero(self):
        streams = played(model="scripted:blind", seeds=5, tasks=150)
        for seed in range(1, 6):
            assert [e.steps for e in streams["empty", seed]] == [e.steps for e in streams["growing", seed]]
            assert any(episode.retrieved for episode in streams["growing", seed])
        assert 40 <= success(streams, "empty") <= 75

    def test_the_follower_gains_ten_points_on_standard(self):
        streams = played(seeds=3, tasks=300)
        assert success(streams, "growing") - success(streams, "empty") >= 10
        late = [bool(e.retrieved) for seed in (1, 2, 3) for e in streams["growing", seed][100:]]
        assert sum(late) / len(late) > 0.5

    @pytest.mark.parametrize("level", LEVELS)
    def test_the_follower_gains_nothing_in_the_noise_world(self, level):
        streams = played(world="noise", difficulty=level, seeds=5, tasks=200)
        assert success(streams, "growing") <= success(streams, "empty")
