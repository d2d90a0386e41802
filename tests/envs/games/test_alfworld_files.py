"""What needs no simulator: finding, naming and binding a user's games."""

import json
import shutil

import pytest

from fieldlift.config.loading import build_config
from fieldlift.data.user_data import UserData
from fieldlift.envs.games.alfworld.environment import Alfworld
from fieldlift.envs.games.alfworld.files import contents, key_of, read_games
from fieldlift.errors import InputError
from tests.helpers import cli, environment

PENCIL = "pick_and_place_simple-Pencil-None-Shelf-308"


def write(folder, name=f"{PENCIL}/trial_1", **changes):
    grammar = '{"task": [{"rhs": "Your task is to: put a pencil in shelf."}]}'
    game = {"pddl_domain": "d", "pddl_problem": name, "grammar": grammar, "solvable": True} | changes
    (folder / name).mkdir(parents=True)
    (folder / name / "game.tw-pddl").write_text(json.dumps(game))
    return folder / name / "game.tw-pddl"


def alfworld(folder, seed=1, **settings):
    records, _ = Alfworld.read_data(environment(1, env="alfworld", games=str(folder)).settings)
    return environment(seed, env="alfworld", records=UserData.of(records), **settings)


@pytest.fixture
def twenty(tmp_path):
    for number in range(20):
        write(tmp_path / "all", f"{PENCIL}/trial_{number}")
    return tmp_path / "all"


def test_a_game_gives_its_key_and_goal(tmp_path):
    write(tmp_path)
    (game,), notes = read_games(str(tmp_path))
    assert key_of(game) == {
        "task_type": "pick",
        "object": "pencil",
        "receptacle": "shelf",
        "scene": "scene 308",
    }
    assert (game.goal, notes) == ("Your task is to: put a pencil in shelf.", [])


def test_the_games_are_the_same_from_a_parent_a_copy_or_a_link(twenty, tmp_path):
    expected = read_games(str(tmp_path))
    shutil.copytree(twenty, tmp_path / "my games [1]")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/unseen").symlink_to(twenty)
    for folder in (twenty, twenty / PENCIL, tmp_path / "my games [1]", tmp_path / "links"):
        assert read_games(f"{folder}/") == expected


def test_copies_and_unplayable_games_are_left_out_and_counted(tmp_path):
    write(tmp_path / "train")
    write(tmp_path / "valid_seen")
    write(tmp_path / "valid_unseen", f"{PENCIL}/trial_2", solvable=False)
    write(tmp_path / "train", "pick_and_place_simple-AppleSliced-None-Fridge-3/trial_3")
    games, notes = read_games(str(tmp_path))
    assert len(games) == 1
    assert [note.rpartition(": ")[2] for note in notes[:2]] == ["2.", "1."]
    assert "train and valid_unseen" in notes[2]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "There is no game.tw-pddl"),
        (lambda path: path.write_text(path.read_text()[:40]), "is damaged"),
        (lambda path: path.write_text("[]"), "is damaged"),
        (lambda path: path.write_bytes(b"\xff\x00\xfe"), "is damaged"),
        (lambda path: path.write_text('{"solvable": false}'), "every game"),
        (lambda path: path.rename(path.parents[2] / path.name), "Keep the layout"),
        (lambda path: write(path.parents[2] / "newer", pddl_domain="e"), "two versions of one game"),
        (lambda path: shutil.rmtree(path.parents[2]), "is not a folder"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tmp_path, spoil, cause):
    spoil(write(tmp_path / "games"))
    games = f"games={tmp_path / 'games'}"
    result = cli("run", "--env", "alfworld", "--env-arg", games, "--model", "scripted:random", "--dry-run")
    assert result.code == 2
    assert cause in result.err


def test_a_game_that_has_changed_is_never_opened(tmp_path):
    path = write(tmp_path)
    (game,), _ = read_games(str(tmp_path))
    assert contents(str(tmp_path), game) == path.read_bytes()
    path.write_text(path.read_text().replace('"d"', '"e"'))
    with pytest.raises(InputError, match="has changed"):
        contents(str(tmp_path), game)


def test_a_seed_is_an_order_of_all_the_games(twenty):
    envs = [alfworld(twenty, seed) for seed in (1, 2)]
    first, second = ([env.task_name(index) for index in range(env.size)] for env in envs)
    assert first != second
    assert sorted(first) == sorted(second) == sorted(f"{PENCIL}/trial_{number}" for number in range(20))


def test_a_field_overlaps_exactly_the_runs_that_play_one_of_its_games(twenty, tmp_path):
    main, held_out = (alfworld(twenty, held_out=0.3, split=split) for split in ("main", "held-out"))
    assert 0 < held_out.size == 20 - main.size < 20
    assert not held_out.overlaps_with(main.provenance)
    assert alfworld(twenty, seed=2).overlaps_with(main.provenance)
    write(tmp_path / "other", f"{PENCIL}/trial_99")
    write(tmp_path / "reworded", main.task_name(0), pddl_domain="e")
    assert not alfworld(tmp_path / "other").overlaps_with(main.provenance)
    assert alfworld(tmp_path / "reworded").overlaps_with(main.provenance)


@pytest.mark.parametrize(("decode", "listed"), [("generate", False), ("choose", True)])
def test_the_report_mentions_the_admissible_commands_only_if_the_agent_gets_them(decode, listed):
    hidden = {"user": "{task}\n{memory}{observation}", "next_user": "{observation}"}
    for prompt, expected in [(hidden, listed), ({}, True)]:
        settings = build_config({"env": "alfworld", "agent": "react", "decode": decode, "prompt": prompt})
        assert any("admissible" in note for note in Alfworld.report_notes(settings, settings)) == expected
