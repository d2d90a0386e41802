import json
import os
from fractions import Fraction

import pytest

from fieldlift.envs.questions import generated, helper, scorers
from fieldlift.errors import InputError
from fieldlift.jobs.conformance import check_environment
from scripts.kill_runs import main as kill_runs
from tests.helpers import cli, environment, lines

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

RUN = ("run", "--env", "reasoning-gym", "--model", "scripted:expert", "--seeds", 1, "--tasks", 12)
RUNS_ANSWERS = "n_queens spiral_matrix binary_matrix string_insertion simple_integration"


def gym(seed=1, split="main", **arguments):
    return environment(seed, env="reasoning-gym", split=split, env_args=arguments)


def questions(env, count):
    return [env.inner.question(index) for index in range(count)]


def played(env, answer):
    attempt = env.start(0)
    return attempt.act(answer(attempt.solution())), attempt.outcome()


def test_seeds_and_splits_share_no_problem():
    asked = [q for env in (gym(1), gym(2), gym(1, "held-out")) for q in questions(env, 40)]
    assert len(set(asked)) == 120


def test_a_small_generator_repeats_nothing_and_says_how_many_problems_it_has():
    main, held = (
        gym(seed, split, generators="gcd", max_value=6) for seed, split in ((1, "main"), (2, "held-out"))
    )
    asked = questions(main, main.size) + questions(held, held.size)
    assert 20 < len(asked) == len(set(asked)) <= 36


def test_a_setting_goes_to_each_generator_that_has_it_or_to_the_named_one():
    env = gym(generators="lcm, GCD", max_value=20, **{"lcm.min_value": 500, "lcm.max_value": 600})
    for key in (env.task(index)[0] for index in range(12)):
        numbers = [int(word.strip(",.")) for word in key["question"].split() if word[0].isdigit()]
        assert numbers and all(n <= 20 if key["generator"] == "gcd" else 500 <= n <= 600 for n in numbers)


def test_only_full_marks_succeed_and_a_partial_score_is_an_exact_ratio():
    env = gym(generators="countdown")
    assert played(env, lambda right: f"**{right}**.")[1].success
    result, outcome = played(env, lambda _: "1 + 1")
    assert (result, outcome.success, outcome.score) == ("wrong", False, Fraction(1, 20))
    assert played(gym(generators="prime_factorization"), lambda _: "no idea")[0] == "invalid"


def test_an_answer_that_fails_only_for_its_form_is_a_near_miss():
    env = gym(generators="gcd")
    assert played(env, lambda right: f"{right}, because it divides both")[1].success
    assert played(env, lambda right: f"The GCD is {right}")[1].near_miss
    assert not played(env, lambda right: f"The GCD is 1{right}")[1].near_miss


def test_an_answer_is_never_run_as_code(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    assert played(gym(generators="countdown"), lambda _: code)[0] == "invalid"
    assert not (tmp_path / "ran").exists()
    for name in RUNS_ANSWERS.split():
        with pytest.raises(InputError, match="would run the model's answer as Python"):
            gym(generators=name).task(0)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("generators=chain_sums", "Did you mean 'chain_sum'?"),
        ("generators=puzzle24", "a copied note would win"),
        ("max_term=3", "Did you mean 'max_terms'?"),
        ("seed=3", "Unknown --env-arg for reasoning-gym 'seed'"),
        ("max_value=many", "fails with the settings"),
    ],
)
def test_bad_arguments_are_refused_before_the_run(tmp_path, argument, message):
    result = cli(*RUN, "--env-arg", argument, "--out", tmp_path / "run")
    assert result.code == 2 and message in " ".join(result.err.split())
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_settings_and_version_and_its_field_is_read_on_held_out_problems(
    tmp_path, monkeypatch
):
    out, field = tmp_path / "run", tmp_path / "field.toml"
    run = (*RUN, "--env-arg", "generators=gcd,mini_sudoku", "--env-arg", "max_value=50", "--out", out)
    assert cli(*run).code == cli("export", out, "--out", field).code == 0
    assert all(e["success"] and e["score"] == [1, 1] for e in lines(out / "episodes/growing/seed-1.jsonl"))
    assert "generator_args was" in cli(*run, "--env-arg", "max_value=60").err

    config = cli(*RUN, "--field", field, "--out", tmp_path / "read", "--json").json()["config"]
    assert (config["split"], config["generator_args"]) == ("held-out", {"max_value": 50})

    monkeypatch.setattr(scorers, "version", lambda _: "9.9")
    for command in (run, ("parity", out)):
        assert "reasoning-gym 9.9" in " ".join(cli(*command).err.split())
    assert cli("report", out).code == 0


@pytest.mark.slow
def test_every_usable_generator_is_repeatable_and_accepts_its_own_answer_but_no_other_text(monkeypatch):
    with pytest.raises(InputError, match="Choose from") as listing:
        gym(generators="0").task(0)
    usable = []
    for name in str(listing.value).partition("Choose from: ")[2].removesuffix(".").split(", "):
        try:
            helper.call(f"{generated.LIBRARY}:settings_of", name, json.dumps({}))
        except InputError:
            continue
        usable.append(name)
    assert len(usable) >= 90

    def first_problems(names, hash_seed):
        helper.stop()
        generated._shared_problems.cache_clear()
        monkeypatch.setitem(os.environ, "PYTHONHASHSEED", hash_seed)
        return {name: gym(generators=name).inner.question(0) for name in names}

    assert first_problems(usable, "1") == first_problems(usable[::-1], "2")
    for name in usable:
        env = gym(generators=name)
        assert not played(env, lambda _: "I give up")[1].success, name
        assert env.start(0).solution() is None or played(env, str.strip)[1].success, name


@pytest.mark.slow
def test_it_passes_the_check():
    assert check_environment("reasoning-gym")


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_bytes(tmp_path):
    flags = "--env reasoning-gym --model scripted:random --gate off --seeds 1 --tasks 150"
    assert kill_runs(3, tmp_path, (flags,)).total() == 3
