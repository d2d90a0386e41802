"""A run's metric decides whether its lifts and its verdict are on success or on the partial score."""

from statistics import mean

import pytest

from tests.helpers import cli, lines

pytestmark = pytest.mark.usefixtures("no_figures")

PLUGIN = """
from fractions import Fraction

from fieldlift import Configured, Observation, OneCall, Outcome, Profile, TaskSettings


class Partly(OneCall):
    def outcome(self):
        return Outcome(False, 1, 1, Fraction(2, 3) if super().outcome().success else Fraction(1, 7))


class Doors(Configured):
    instructions = "Pick a door."
    actions = {"Door": ("left", "right")}

    class Settings(TaskSettings):
        measure: str = "success"

    @classmethod
    def profile(cls, settings):
        return Profile(metric=settings.measure, defaults={"gate": "off"}, seeds_share="nothing")

    def task(self, index):
        return {"room": str(index % 2)}, f"Room {index % 2}."

    def start(self, index):
        doors = self.actions["Door"]
        return Partly(Observation("Door", "", doors), doors[(self.seed + index) % 2])
"""


def run(tmp_path, metric, *flags):
    (tmp_path / "doors.py").write_text(PLUGIN)
    env = ("--env", f"{tmp_path}/doors.py:Doors", "--env-arg", f"measure={metric}")
    size = ("--seeds", 3, "--tasks", 40, "--arms", "empty,growing,irrelevant")
    return cli("run", *env, *size, "--model", "scripted:follower", "--out", tmp_path / metric, *flags)


def mean_score(folder, arm):
    episodes = [line for path in folder.glob(f"episodes/{arm}/*.jsonl") for line in lines(path)]
    return 100 * mean(line["score"][0] / line["score"][1] for line in episodes)


def test_lifts_and_the_verdict_follow_the_metric(tmp_path):
    on_success = run(tmp_path, "success", "--json").json()
    assert on_success["metric"] == "success"
    assert on_success["lifts"][0]["mean_pp"] == 0

    summary = run(tmp_path, "f1").prose
    on_score = cli("report", tmp_path / "f1", "--json").json()
    lift = mean_score(tmp_path / "f1", "growing") - mean_score(tmp_path / "f1", "empty")
    assert on_score["metric"] == "f1"
    assert lift > 10
    assert on_score["lifts"][0]["mean_pp"] == pytest.approx(lift)
    assert on_score["lifts"][0]["t_ci_pp"] == pytest.approx(on_success["scores"][1]["lift"]["t_ci_pp"])
    assert on_score["ablations"][0]["controls"][0]["drop"]["mean_pp"] == pytest.approx(lift)
    assert "it helped. F1 was" in summary
