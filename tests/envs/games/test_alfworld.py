import json
import shutil
from collections import Counter
from importlib.util import find_spec

import pytest

from fieldlift.data.user_data import UserData
from fieldlift.envs.games.alfworld.environment import Alfworld
from fieldlift.envs.replay import replay_episode
from fieldlift.envs.world import World
from fieldlift.field.arms.arm import StreamId, parse_arm
from fieldlift.runs.folder import RunFolder
from fieldlift.seeding import Draws
from tests.envs.games.playing import (
    assert_deposit_wins,
    assert_resumes_after_a_kill,
    expert,
    play,
    played_directly,
)
from tests.helpers import cli, environment, lines, logs

pytestmark = [
    pytest.mark.integration,
    pytest.mark.slow,
    pytest.mark.usefixtures("no_figures"),
    pytest.mark.skipif(not find_spec("alfworld"), reason="the extra alfworld is not installed"),
]


@pytest.fixture
def small(real_data, tmp_path):
    """Three games in small scenes, which open quickly."""
    for task in (real_data / "alfworld").glob("*/*/*"):
        if task.name.endswith(("CounterTop-424", "GarbageCan-424", "CD-None-DeskLamp-308")):
            shutil.copytree(task, tmp_path / "games" / task.name, copy_function=shutil.copyfile)
    return tmp_path / "games"


def alfworld(folder, **settings):
    settings |= {"env": "alfworld", "games": str(folder)}
    records, _ = Alfworld.read_data(environment(1, **settings).settings)
    return World(Alfworld, 1, environment(1, records=UserData.of(records), **settings).settings)


def run(games, model):
    return ("run", "--env", "alfworld", "--env-arg", f"games={games}", "--model", f"scripted:{model}")


def wandering(index, steps):
    """Act at random, with a taste for handling things, and then let the expert finish."""

    def choose(attempt, seen, step):
        draws = Draws(index, step)
        handling = [action for action in seen.actions if not action.startswith(("go to", "examine"))]
        if step >= steps or draws.chance(0.3):
            return attempt.solution() if step >= steps or step < 4 else None
        return draws.pick(handling if draws.chance(0.6) else seen.actions)

    return choose


def test_the_expert_wins_all_24_games_and_so_do_its_deposits(real_data):
    env = alfworld(real_data / "alfworld")
    assert list(Counter(env.task(index)[0]["task_type"] for index in range(env.size)).values()) == [4] * 6
    for index in range(env.size):
        win = play(env, index, expert)
        assert win.success
        assert_deposit_wins(env, win)


def test_react_gets_the_experts_win_on_a_training_game_of_the_same_type_and_keeps_it(real_data, tmp_path):
    test, train = sorted((real_data / "alfworld").glob("*/*/look_at_obj_in_light-*/*"))[:2]
    for split, game in [("valid_unseen", test), ("train", test), ("train", train)]:
        place = tmp_path / split / game.parent.name / game.name
        shutil.copytree(game, place, copy_function=shutil.copyfile)
    command = (*run(tmp_path / "valid_unseen", "expert"), "--agent", "react", "--seeds", 1)
    assert "Examples need 2 games of the type 'look'" in cli(*command, "--shots", 2, "--dry-run").err
    command = (*command, "--shots", 1, "--out", tmp_path / "run", "--json")
    config = cli(*command, "--arms", "empty").json()["config"]
    example = config["examples_by_type"]["look"]
    actions = [line.removeprefix("Action: ") for line in example.splitlines() if line.startswith("Action: ")]
    assert play(alfworld(train), 0, lambda _, __, step: actions[step]).success
    assert config["temperature"] == 0
    shutil.rmtree(tmp_path / "train")
    assert cli(*command, "--arms", "empty,growing").code == 0
    assert example in lines(tmp_path / "run/calls/growing/seed-1.jsonl")[0]["calls"][0]["prompt"]


# One game of each type, since the planner can take minutes after a random walk.
@pytest.mark.parametrize("index", [0, 2, 7, 8, 14, 22])
def test_a_deposit_drops_wasted_actions_and_still_wins(real_data, index):
    env = alfworld(real_data / "alfworld", max_steps=100)
    win = play(env, index, wandering(index, 40))
    assert win.success
    # At most, it walks to and opens each receptacle, beside each take, treatment and put.
    assert len(assert_deposit_wins(env, win)) <= (11 if win.task.key["task_type"] == "pick two" else 8)


def test_the_deposit_of_a_win_by_random_search_still_wins(small):
    def search(_, seen, step):
        """A wholly random walk seldom holds the right thing for long enough to win."""
        moves = [action for action in seen.actions if action.startswith(("go to", "open", "take cd", "use"))]
        return Draws(step).pick(moves)

    env = alfworld(next(small.glob("look*")), max_steps=1000)
    win = play(env, 0, search)
    assert win.success
    assert len(assert_deposit_wins(env, win)) <= 5 < len(win.steps)


def test_the_newer_wording_works_too(small):
    for path in small.glob("*/*/game.tw-pddl"):
        path.write_text(path.read_text().replace("put {o} in/on {r}", "move {o} to {r}"))
    env = alfworld(next(small.glob("pick_two*")), max_steps=100)
    for choose in (expert, wandering(0, 30)):
        actions = assert_deposit_wins(env, play(env, 0, choose))
        assert [action.split()[0] for action in actions].count("move") == 2


@pytest.mark.parametrize(("model", "agent"), [("random", "step"), ("expert", "react")])
def test_there_is_no_lift_and_the_package_itself_plays_the_games_alike(small, tmp_path, model, agent):
    options = (
        "--agent",
        agent,
        "--env-arg",
        "max_steps=12",
        "--seeds",
        1,
        "--out",
        tmp_path / "run",
        "--json",
    )
    assert cli(*run(small, model), *options).json()["lifts"][0]["mean_pp"] == 0
    folder = RunFolder(tmp_path / "run")
    empty, episodes = (list(folder.episodes(StreamId(parse_arm(arm), 1))) for arm in ("empty", "growing"))
    assert [each.steps for each in empty] == [each.steps for each in episodes]

    games = [
        {
            "path": f"{small}/{episode.task_id.split('/', 2)[2]}/game.tw-pddl",
            "actions": [step.action or "" for step in episode.steps],
        }
        for episode in episodes
    ]
    env, calls = alfworld(small, max_steps=12), lines(folder.path / "calls/growing/seed-1.jsonl")
    for episode, logged, states in zip(episodes, calls, played_directly("alfworld", games), strict=True):
        replayed = replay_episode(env, episode)
        _, states[0][0], goal = states[0][0].split("\n\n")
        theirs = [(text, tuple(actions)) for text, actions, *_ in states[:-1]]
        assert [(seen.text, seen.actions) for seen in replayed.observations] == theirs
        for call, (text, actions) in zip(logged["calls"], theirs, strict=True):
            assert f"{text}\nActions: {', '.join(actions)}." in call["prompt"]
        assert (replayed.task.text, episode.success) == (goal, states[-1][2])


def test_the_report_gives_success_by_task_type(small, tmp_path):
    """Six steps are enough for `look` and `clean`, but `pick two` needs at least eight."""
    options = ("--env-arg", "max_steps=6", "--seeds", 2, "--out", tmp_path / "run", "--json")
    rows = cli(*run(small, "expert"), *options).json()["task_types"]
    assert [tuple(row.values()) for row in rows] == [
        (arm, task_type, 2, success)
        for arm in ("empty", "growing")
        for task_type, success in [("clean", 1), ("look", 1), ("pick two", 0)]
    ]
    page = " ".join((tmp_path / "run/report/report.md").read_text().split())
    assert "| clean (2) | look (2) | pick two (2) | all (6) |" in page
    assert "| growing | 100.0% | 100.0% | 0.0% | 66.7% |" in page


def test_games_come_only_from_the_command_and_may_move(small, tmp_path):
    folder, moved = tmp_path / "run", f"games={tmp_path / 'moved'}"
    assert cli(*run(small, "expert"), "--seeds", 1, "--out", folder).code == 0
    assert json.loads((folder / "run.json").read_text())["config"]["games"] == str(small)
    before = logs(folder)
    for command in (("parity", folder), ("ablate", folder, "--arms", "uniform")):
        result = cli(*command)
        assert (result.code, "--env-arg games=DIR" in result.err) == (2, True)

    small.rename(tmp_path / "moved")
    for command in (("report", folder), ("show", folder, "--task", 1), ("export", folder)):
        assert cli(*command).code == 0
    assert cli(*run(tmp_path / "moved", "expert"), "--out", folder).code == 0
    assert logs(folder) == before
    assert "max_steps was" in cli("parity", folder, "--env-arg", moved, "--env-arg", "max_steps=3").err
    added = cli("ablate", folder, "--arms", "controls,indexed,expel", "--env-arg", moved, "--json").json()
    assert {row["mean_pp"] for row in added["lifts"]} == {0}
    assert cli("parity", folder, "--env-arg", moved).code == 0

    game = next((tmp_path / "moved").glob("*/*/game.tw-pddl"))
    game.write_text(game.read_text() + " ")
    assert "has changed" in cli("parity", folder, "--env-arg", moved).err
    assert "other data" in cli(*run(tmp_path / "moved", "expert"), "--out", folder).err


def test_games_are_never_repeated_to_fill_a_run(small, tmp_path):
    result = cli(*run(small, "expert"), "--tasks", 4, "--out", tmp_path / "run")
    assert (result.code, "supply only 3" in result.err) == (2, True)


def test_a_field_transfers_to_held_out_games(small, tmp_path):
    command = ("transfer", "--env", "alfworld", "--env-arg", f"games={small}", "--env-arg", "max_steps=10")
    command += ("--writers", "scripted:expert", "--readers", "scripted:expert", "--seeds", 1, "--tasks", 1)
    assert "--held-out" in cli(*command, "--out", tmp_path / "none").err
    done = cli(*command, "--held-out", 0.5, "--out", tmp_path / "out")
    assert done.code == 0, done.err
    written, read = (
        [each for path in tmp_path.glob(f"out/*/*/episodes/{arm}/*.jsonl") for each in lines(path)]
        for arm in ("growing", "frozen*")
    )
    assert any(episode["retrieved"] for episode in read)
    assert not {each["task_id"].split("/")[3] for each in written} & {
        e["task_id"].split("/")[3] for e in read
    }


def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_bytes(small, tmp_path):
    command = (*run(small, "expert"), "--seeds", 1, "--window", 1)
    assert_resumes_after_a_kill(command, tmp_path, lambda process, _: process.kill())


def test_it_passes_the_conformance_check(small):
    result = cli("check", "--env", "alfworld", "--env-arg", f"games={small}", "--env-arg", "max_steps=8")
    assert "passes" in result.out, result.err
