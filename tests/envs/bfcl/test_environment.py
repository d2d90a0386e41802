import csv
from collections import Counter
from importlib.metadata import PackageNotFoundError
from unittest.mock import patch

import pytest

from fieldlift import InputError
from fieldlift.envs.bfcl import package
from tests.helpers import cli, environment, lines
from tests.mock_server import chat, serving


def names(seed, **settings):
    env = environment(seed, env="bfcl", **settings)
    return [tuple(env.task_name(index).split("/")) for index in range(env.size)]


def test_a_seed_meets_each_scenario_once_and_four_seeds_cover_every_task():
    seeds = [names(seed) for seed in (3, 4, 5, 6)]
    for tasks in seeds:
        assert len(dict(tasks)) == 200
        assert Counter(category for _, category in tasks) == dict.fromkeys(package.CATEGORIES, 50)
    assert len({task for tasks in seeds for task in tasks}) == 800
    assert list(dict(seeds[0])) != list(dict(seeds[1]))


def test_categories_can_be_chosen():
    chosen = names(1, categories="miss-param, multi_turn_base")
    assert Counter(category for _, category in chosen) == {"base": 100, "miss_param": 100}
    with pytest.raises(InputError, match="Did you mean 'miss_func'"):
        names(1, categories="miss_funcs")


def test_no_variant_of_a_held_out_scenario_is_in_the_main_split():
    main = environment(1, env="bfcl", held_out=0.25)
    held_out = environment(2, env="bfcl", held_out=0.25, split="held-out")
    assert main.size + held_out.size == 200
    assert not held_out.overlaps_with(main.provenance)
    assert environment(2, env="bfcl", categories="miss_func").overlaps_with(main.provenance)


def test_the_key_recurs_and_hides_the_category():
    env = environment(1, env="bfcl")
    keys = {str(env.task(index)[0]) for index in range(200)}
    assert len(keys) == 20
    assert "{'involved_classes': 'GorillaFileSystem, TwitterAPI'}" in keys


@pytest.mark.parametrize("found", [{"side_effect": PackageNotFoundError}, {"return_value": "2025.1.1"}])
def test_a_missing_package_gets_the_command_that_installs_it(found, tmp_path):
    package.revision.cache_clear()
    with patch.object(package, "version", **found):
        refused = cli("run", "--env", "bfcl", "--model", "scripted:expert", "--out", tmp_path / "run")
    assert refused.code == 2
    assert "pip install --no-deps bfcl-eval==2026.3.23" in " ".join(refused.err.split())


@pytest.mark.integration
def test_a_run_reports_categories_and_calls_and_counts_variants_as_one_task(tmp_path):
    folder = tmp_path / "run"
    few = ("--held-out", 0.04, "--split", "held-out", "--seeds", 2)
    report = cli("run", "--env", "bfcl", "--model", "scripted:expert", *few, "--out", folder, "--json").json()
    episodes = [each for log in sorted(folder.glob("episodes/growing/*.jsonl")) for each in lines(log)]
    tasks = [each["task_id"].split("/")[2:] for each in episodes]
    assert any(each["retrieved"] for each in episodes)

    rows = [row for row in report["task_types"] if row["arm"] == "growing"]
    assert {row["task_type"]: row["tasks"] for row in rows} == Counter(category for _, category in tasks)
    assert {row["success"] for row in rows} == {1}
    turns = [turn for number, category in tasks for turn in package.entry(category, int(number)).turns]
    counted = report["tool_calls"][1]
    assert (counted["calls"], counted["messages"]) == (sum(len(turn.gold) for turn in turns), len(turns))
    assert report["novelty"][0]["new"]["tasks"] == len(tasks)
    assert len({tuple(task) for task in tasks}) == len(tasks)  # The seeds share only scenarios.
    assert report["intervals"]["over"] == "seeds and tasks"

    assert cli("export", folder, "--out", tmp_path / "rows.csv").code == 0
    with (tmp_path / "rows.csv").open() as file:
        assert {row["task_name"] for row in csv.DictReader(file)} == {number for number, _ in tasks}


@pytest.mark.integration
def test_a_models_run_has_the_floor_of_an_agent_that_calls_no_tool(tmp_path):
    def reply(body):
        """It answers each request with an unknown tool and a wrong argument, and then with a message."""
        answer = chat("Sorry.")
        if body["messages"][-1]["role"] == "user":
            calls = [{"name": body["tools"][0]["function"]["name"], "arguments": '{"odd": 1}'}]
            calls.append({"name": "odd", "arguments": "{}"})
            listed = [{"id": "a", "type": "function", "function": call} for call in calls]
            answer["choices"][0]["message"]["tool_calls"] = listed
        answer["usage"]["prompt_tokens"] = len(str(body)) // 4
        return 200, answer

    folder = tmp_path / "run"
    with serving() as mock:
        mock.trouble = lambda number, body: reply(body) if "tools" in body else None
        few = ("--tasks", 3, "--seeds", 1, "--arms", "empty", "--out", folder)
        report = cli("run", "--env", "bfcl", "--base-url", mock.url, "--model", "big", *few, "--json").json()
    assert {message["role"] for message in mock.requests[-1]["messages"]} == {"user", "assistant", "tool"}
    (row,) = report["tool_calls"]
    assert row["unknown_tools"] == row["wrong_arguments"] == row["messages"] == row["calls"] / 2 > 0
    assert row["malformed_calls"] == row["tool_errors"] == 0
    assert report["floor"] == {"agent": "scripted:idle", "success": 0, "seeds": [1]}
    floor = lines(folder / "floor/episodes/empty/seed-1.jsonl")
    assert {step["action"] for episode in floor for step in episode["steps"]} == {'say "Done."'}
