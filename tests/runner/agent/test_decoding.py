import math
from collections import Counter

import pytest

from fieldlift.models.trie import ActionTrie
from fieldlift.records import INVALID
from fieldlift.runner.agent.actions import parse_action
from fieldlift.runner.draw import draw
from tests.helpers import played


def test_draws_follow_the_softmax_at_the_temperature():
    scores = {"a": -0.2, "b": -0.5, "c": -1.0}
    counts = Counter(draw(scores, seed, 0.5) for seed in range(10_000))
    weights = {action: math.exp(score / 0.5) for action, score in scores.items()}
    for action, weight in weights.items():
        assert counts[action] / 10_000 == pytest.approx(weight / sum(weights.values()), abs=0.015)


def test_temperature_zero_is_greedy_and_ties_ignore_the_order():
    assert {draw({"a": -1.0, "b": -0.999}, seed, 0) for seed in range(50)} == {"b"}
    forwards, backwards = ([draw(dict.fromkeys(o, 0.0), seed, 0) for seed in range(50)] for o in ("ab", "ba"))
    assert forwards == backwards
    assert set(forwards) == {"a", "b"}


def test_scores_are_renormalised_at_each_branch():
    trie = ActionTrie({"side door": (1, 2, 0), "side gate": (1, 3, 0), "dock": (4, 5, 0)})
    assert trie.branches == {(): (1, 4), (1,): (2, 3)}
    scores = trie.scores([[math.log(0.3), math.log(0.1)], [math.log(0.01), math.log(0.04)]])
    chances = {action: math.exp(score) for action, score in scores.items()}
    assert chances == pytest.approx({"side door": 0.15, "side gate": 0.6, "dock": 0.25})


@pytest.mark.parametrize(
    ("reply", "pattern", "action"),
    [
        (" Dock.", None, "dock"),
        ("the gate house, not the dock", None, "gate house"),
        ("not the dock, the gate", None, "gate"),
        ("Not the dock.", None, None),
        ("Don't use the dock or the gate", None, None),
        ("Avoid dock, gate. Use the gate house.", None, "gate house"),
        ("The dock isn't open, so gate.", None, "gate"),
        ("Rather than the gate, the dock", None, "dock"),
        ("No sign is up. I'm not sure, dock", None, "dock"),
        ("docking at the gateway", None, None),
        ("not the dock. <a>gate</a>", "<a>(.*)</a>", "gate"),
        ("dock", "<a>(.*)</a>", None),
    ],
)
def test_a_reply_names_an_action_in_whole_words(reply, pattern, action):
    assert parse_action(reply, ["gate", "dock", "gate house"], pattern) == action


def test_a_reply_that_names_no_action_is_a_visible_invalid_step():
    streams = played(decode="generate", prompt={"reply_pattern": "<a>(.*)</a>"}, seeds=1, tasks=2)
    for episode in streams["empty", 1]:
        assert not episode.success
        assert {(step.action, step.result) for step in episode.steps} == {(None, INVALID)}
