from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fieldlift import InputError, Observation, Outcome
from fieldlift.config.loading import merge_settings
from fieldlift.envs.checked import CheckedAttempt
from tests.helpers import cli, lines, played, success

SUBCLASS = """
import fieldlift


class Doors(fieldlift.Environment):
    instructions = "Pick a door."
    actions = {"Door": ("left", "right")}
    version = "its own"

    def task(self, index):
        return {"room": str(index % 2)}, f"Room {index % 2}."

    def start(self, index):
        return fieldlift.OneCall(fieldlift.Observation("Door", "", self.actions["Door"]), self.label(index))

    def label(self, index):
        return self.actions["Door"][(self.seed + index) % 2]

    def truth(self):
        raise AssertionError("this helper is the plug-in's own")
"""


def test_a_plug_in_may_inherit_from_environment_and_use_its_names_for_other_things(tmp_path, no_figures):
    (tmp_path / "doors.py").write_text(SUBCLASS)
    flags = ("--env", f"{tmp_path}/doors.py:Doors", "--model", "scripted:follower", "--seeds", 2)
    report = cli("run", *flags, "--tasks", 30, "--out", tmp_path / "run", "--json").json()
    episodes = lines(tmp_path / "run/episodes/growing/seed-1.jsonl")
    assert {episode["success"] for episode in episodes if episode["retrieved"]} == {True}
    assert report["arms"]["growing"]["success"] > report["arms"]["empty"]["success"]
    assert report["accuracy"] == []


EXAMPLES = Path(__file__).parents[2] / "examples"
SUMS = """
from fieldlift import WORKED, Observation, Outcome


class Sums:
    instructions = "Add."

    def __init__(self, seed, most, label=None):
        self.seed, self.most = seed, most

    def task(self, index):
        self.number, self.given = (self.seed + index) % self.most, []
        return {"number": str(self.number)}, f"Double {self.number}."

    def start(self, index):
        return self

    def observe(self):
        return None if self.given else Observation("Answer", "")

    def solution(self):
        return str(2 * self.number)

    def act(self, action):
        self.given.append(action)
        return WORKED

    def outcome(self):
        return Outcome(self.given == [self.solution()], 1, score=self.number / self.most)
"""


@pytest.fixture
def sums(tmp_path, no_figures):
    (tmp_path / "sums.py").write_text(SUMS)
    flags = ("--env", f"{tmp_path}/sums.py:Sums", "--model", "scripted:expert", "--seeds", 1, "--tasks", 3)

    def run(*arguments, more=()):
        given = (part for argument in arguments for part in ("--env-arg", argument))
        return cli("run", *flags, *given, "--out", tmp_path / "run", *more)

    return run


def test_free_text_and_scores_are_logged_and_arguments_are_bound(sums, tmp_path):
    assert "most=3" in sums("most=3", "label=None").prose
    episodes = lines(tmp_path / "run/episodes/growing/seed-1.jsonl")
    assert [(e["steps"][0]["action"], e["success"], e["score"]) for e in episodes] == [
        ("2", True, [1, 3]),
        ("4", True, [2, 3]),
        ("0", True, [0, 1]),
    ]
    assert sums("label=None", "most=3", more=["--dry-run"]).code == 0
    for changed, name in [(["most=4", "label=None"], "most"), (["most=3", "label=a"], "label")]:
        result = sums(*changed)
        assert (result.code, f"env_args.{name}" in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Sums needs --env-arg most=VALUE."),
        (["mots=3"], "Did you mean 'most'?"),
        (["most=[null]"], "can't hold null"),
        (["most=NaN"], "Bad value nan for env_args.most"),
        (["most=3", "seed=2"], "Use --seeds."),
    ],
)
def test_a_wrong_argument_is_named(sums, arguments, message):
    result = sums(*arguments)
    assert (result.code, message in result.err) == (2, True), result.err


def checked(seen=None, outcome=None, **more):
    attempt = SimpleNamespace(observe=lambda: seen, act=str, outcome=lambda: outcome, **more)
    return CheckedAttempt(attempt, None, {}, 0)


@pytest.mark.parametrize(
    "actions", [["a", "b", "a"], np.array(["a", "b"]), {"b", "a"}, {"a": 1, "b": 2}.keys()]
)
def test_actions_become_distinct_plain_strings(actions):
    seen = checked(Observation("Action", np.str_("Hall"), actions)).observe()
    assert repr(seen) == repr(Observation("Action", "Hall", ("a", "b")))


@pytest.mark.parametrize(
    ("text", "actions", "message"),
    [
        ("", "go", "list of non-blank strings, not 'go'"),
        ("", [0, 1], "list of non-blank strings"),
        ("", None, "list of non-blank strings"),
        (("Hall", {}), (), "text must be a string"),
    ],
)
def test_an_observation_that_is_not_text_is_refused(text, actions, message):
    with pytest.raises(InputError, match=message):
        checked(Observation("Action", text, actions)).observe()


@pytest.mark.parametrize(
    "score", [0.3, 0.1 + 0.2, np.float32(0.3), np.float64(0.3), Decimal("0.3"), Fraction(3, 10)]
)
def test_a_score_becomes_an_exact_ratio(score):
    outcome = checked(outcome=Outcome(np.True_, np.int64(2), score=score)).outcome()
    assert repr(outcome) == repr(Outcome(True, 2, None, Fraction(3, 10)))


@pytest.mark.parametrize("score", [-0.1, 75, float("nan"), float("inf"), "0.5", (1, 2)])
def test_a_score_that_is_not_from_0_to_1_is_refused(score):
    with pytest.raises(InputError, match="a score must be a number from 0 to 1"):
        checked(outcome=Outcome(True, 2, score=score)).outcome()


def test_an_attempt_may_use_the_optional_names_for_other_things():
    closed = []
    attempt = checked(solution="left", close=closed.append)
    attempt.close()
    checked(close=lambda: closed.append("the attempt")).close()
    assert (attempt.solution(), closed) == (None, ["the attempt"])


def test_the_environment_in_the_docs_is_short_and_its_expert_wins(tmp_path):
    page = (EXAMPLES.parent / "docs/own-environment.md").read_text()
    code = page.split("```python\n")[1].partition("```")[0]
    (tmp_path / "beside_the_plug_in.py").write_text(code)
    (tmp_path / "locks.py").write_text("from beside_the_plug_in import Locks")
    given = {"env": f"{tmp_path}/locks.py:Locks", "model": "scripted:expert", "seeds": 1, "tasks": 10}
    assert success(played(**merge_settings(given)), "growing") == 100
    assert len(code.splitlines()) < 40


@pytest.mark.integration
def test_the_gymnasium_example_plays_as_gymnasium_does(tmp_path, no_figures):
    from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

    assert len((EXAMPLES / "frozen_lake.py").read_text().splitlines()) < 40
    flags = ("--env", f"{EXAMPLES}/frozen_lake.py:FrozenLake", "--env-arg", "lakes=2", "--seeds", 1)
    assert cli("run", *flags, "--model", "scripted:random", "--tasks", 30, "--out", tmp_path).code == 0
    episodes = lines(tmp_path / "episodes/growing/seed-1.jsonl")
    for episode in episodes:
        gym = FrozenLakeEnv(desc=generate_random_map(3, seed=1000 + episode["task"] % 2), is_slippery=False)
        gym.reset()
        moves = (["left", "down", "right", "up"].index(step["action"]) for step in episode["steps"])
        assert sum(gym.step(move)[1] for move in moves) == episode["success"]
    assert {episode["success"] for episode in episodes} == {True, False}
