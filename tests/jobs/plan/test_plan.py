import re
import tomllib

import pytest

from fieldlift.config.loading import as_toml, build_config
from fieldlift.field.methods import formats
from fieldlift.jobs.plan import estimate
from fieldlift.jobs.plan.filler import matching
from fieldlift.jobs.plan.rehearsal import CALLS, TOKENS, WRITER_CALLS, rehearse
from fieldlift.jobs.plan.stand_in import Behaviour
from fieldlift.resolve.pipeline import resolve_offline
from fieldlift.seeding import Draws
from tests.helpers import FOLLOWER, cli, lines, played
from tests.mock_server import chat, prompt_of, serving

# A model that is known by name alone. Its tokens are words, as a scripted agent's are.
SERVED = {"model": "unknown", "base_url": "http://127.0.0.1:1/v1", "server_api": "tokens"}
UNKNOWN = ("--model", "unknown", "--base-url", SERVED["base_url"], "--server-api", "tokens")


@pytest.fixture(autouse=True)
def _small_rehearsals(monkeypatch):
    monkeypatch.setattr(estimate, "UNITS", 1500)


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text("question,answer\n" + "".join(f"What is {n} plus 1?,{n + 1}\n" for n in range(40)))
    return "--env", "qa", "--dataset", path, "--scorer", "number"


def plan(*flags):
    return cli("plan", *flags, "--json").json()


def logged(folder):
    episodes = [line for path in folder.glob("episodes/*/*") for line in lines(path)]
    calls = [call for path in folder.glob("calls/*/*") for line in lines(path) for call in line["calls"]]
    return len(calls), sum(each["prompt_tokens"] + each["generated_tokens"] for each in episodes)


def tokens_of(**settings):
    return sum(e.prompt_tokens + e.generated_tokens for stream in played(**settings).values() for e in stream)


def test_a_small_scripted_run_is_rehearsed_whole_and_counted_as_its_logs_count_it(finished, monkeypatch):
    monkeypatch.setattr(estimate, "UNITS", 6000)
    found = plan(*FOLLOWER, "--seeds", 3, "--tasks", 40)
    assert (found["calls"], found["tokens"]) == logged(finished)
    assert found["tokens_range"] == [found["tokens"]] * 2
    logs = sum(path.stat().st_size for path in finished.glob("*/*/seed-*.jsonl"))
    assert found["disk_bytes"] == logs + estimate.REPORT_BYTES


@pytest.mark.integration
@pytest.mark.parametrize("env", ["delivery", "trading"])
def test_an_unknown_model_is_planned_within_a_quarter_from_a_sample(env):
    real = tokens_of(env=env, seeds=2, tasks=300)
    found = plan(*UNKNOWN, "--env", env, "--seeds", 2, "--tasks", 300)
    assert found["rehearsed_tasks"] < 1200
    assert found["tokens"] == pytest.approx(real, rel=0.25)
    assert found["tokens_range"][0] < real < found["tokens_range"][1]


def test_a_slot_that_is_still_growing_when_the_rehearsal_ends_is_followed_to_its_budget():
    settings = {"arms": "full-history+tokens=2500", "env": "trading", "seeds": 1, "tasks": 100}
    sample = rehearse(
        resolve_offline(build_config({"model": "scripted:follower"}, settings)), {}, Behaviour(0, 0, 0), 60
    )
    assert sample.tasks < 35
    assert sample.total("usual")[TOKENS] == pytest.approx(tokens_of(**settings), rel=0.1)


def test_the_stand_in_that_solves_every_task_costs_what_the_expert_does_without_its_advice():
    settled = resolve_offline(build_config(SERVED, {"seeds": 1, "tasks": 20, "arms": "empty"}))
    best = rehearse(settled, {}, Behaviour(1, 0, 0), 10**6)
    assert (best.success, best.total("usual")[CALLS]) == (1, 60)
    assert best.total("usual")[TOKENS] < tokens_of(model="scripted:expert", seeds=1, tasks=20, arms="empty")


@pytest.mark.parametrize("thinking", [False, True])
def test_every_method_can_read_what_the_stand_in_writes(thinking):
    arms = "reasoning-bank,gated,expel,cheatsheet,g-memory,ace,summary+by=model"
    settings = {"arms": arms, "seeds": 1, "tasks": 10, "decode": "generate", "thinking": thinking}
    sample = rehearse(resolve_offline(build_config(SERVED, settings)), {}, Behaviour(0.5, 0, 320), 10**6)
    assert sample.unusable == []
    assert all(each.usual[WRITER_CALLS] for each in sample.arms.values())
    assert sample.arms["ace"].usual[WRITER_CALLS] == 20


@pytest.mark.parametrize(
    "regex",
    [
        formats.repeated(formats.lesson({})),
        rf"{formats.PHRASE}\nWhen: {formats.FEATURES}",
        r"(\d{2,3}|x), .*",
    ],
)
def test_filler_matches_its_expression_and_is_longer_when_asked(regex):
    short, long = (matching(regex, size, lambda text: len(text.split()), Draws(1)) for size in (0, 30))
    assert re.fullmatch(regex, short) and re.fullmatch(regex, long)
    assert len(short.split()) < 10 and 15 < len(long.split()) < 45


def test_a_given_reply_length_and_success_set_the_tokens_of_questions(questions):
    def tokens(success, reply):
        found = plan(*UNKNOWN, *questions, "--seeds", 2, "--success", success, "--reply-tokens", reply)
        assert found["calls"] == 160 and found["generated_tokens"] == 160 * reply
        return {arm["arm"]: arm["tokens"] / 80 for arm in found["arms"]}

    failing, solving = tokens(0, 50), tokens(1, 50)
    assert failing["growing"] == failing["empty"] == solving["empty"]
    assert solving["growing"] > solving["empty"] + 2 * 50  # two worked examples


def test_time_and_cost_follow_from_a_speed_and_prices():
    flags = *UNKNOWN, "--env", "trading", "--seeds", 2, "--tasks", 20, "--arms", "empty"
    assert (plan(*flags)["seconds"], plan(*flags)["cost"]) == (None, None)
    found = plan(*flags, "--tokens-per-second", 2, "--hourly-price", 7200)
    assert (found["seconds"], found["cost"]) == pytest.approx((found["tokens"] / 2, found["tokens"]))
    assert plan(*flags, "--input-price", 3e6, "--output-price", 9)["cost"] == 3 * found["tokens"]


@pytest.mark.integration
@pytest.mark.slow
def test_a_pilot_on_a_chat_server_predicts_a_larger_run_and_its_bill(questions, tmp_path, no_figures):
    def answer(path, body):
        number = int(re.findall(r"What is (\d+)", prompt_of(body))[-1])
        reply = chat(f"{'Think. ' * 20}\nAnswer: {number + (number % 4 > 0)}")
        return 200, reply | {"usage": None}

    with serving() as mock:
        mock.answer = answer
        flags = *questions, "--model", "big", "--base-url", mock.url, "--seeds"
        assert cli("run", *flags, "7-7", "--tasks", 12, "--out", tmp_path / "pilot").code == 0
        asked = len(mock.requests)
        found = plan(*flags, 3, "--like", tmp_path / "pilot", "--input-price", 0, "--output-price", 1e6)
        assert len(mock.requests) == asked
        assert cli("run", *flags, 3, "--out", tmp_path / "run").code == 0
    calls, tokens = logged(tmp_path / "run")
    assert found["calls"] == calls and found["tokens"] == pytest.approx(tokens, rel=0.15)
    assert found["cost"] == pytest.approx(
        (len(mock.requests) - asked) * found["generated_tokens"] / calls, 0.05
    )
    assert found["seconds"] > 0 and found["like"] == str(tmp_path / "pilot")


def test_an_earlier_run_of_another_model_is_not_used(finished):
    found = plan(*UNKNOWN, "--seeds", 2, "--tasks", 10, "--like", finished)
    assert found["seconds"] is None and "was not used" in found["warnings"][0]


def test_a_study_adds_up_its_cells_and_corrects_for_their_number(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('model = "scripted:follower"\ntasks = 30\n[grid]\nenv = ["delivery", "trading"]\n')
    found = plan(study, "--seeds", 4)
    alone = [
        plan(*FOLLOWER[:2], "--env", env, "--seeds", 4, "--tasks", 30) for env in ("delivery", "trading")
    ]
    assert [cell["settings"] for cell in found["cells"]] == [{"env": "delivery"}, {"env": "trading"}]
    assert all(found[key] == alone[0][key] + alone[1][key] for key in ("calls", "tokens", "disk_bytes"))
    assert found["detectable_lift_pp"] > alone[0]["detectable_lift_pp"]
    assert "2. env trading" in cli("plan", study, "--seeds", 4).out


def test_it_needs_no_gpu_engine_weights_or_network_and_writes_nothing(tiny, tmp_path, monkeypatch):
    model = tiny("llama")
    for refused in ("fieldlift.models.backend.Backend.load_engine", "socket.socket.connect"):
        monkeypatch.setattr(refused, lambda *_: pytest.fail("plan must not do this"))
    monkeypatch.chdir(tmp_path)
    flags = "--engine", "vllm", "--device", "cuda", "--vllm", "max_num_seqs=8", "--ray", "--out", "run"
    done = cli("plan", "--model", model, "--seeds", 2, "--tasks", 10, *flags)
    assert done.code == 0 and "These are estimates" in done.prose and "not available" not in done.prose
    assert "solves 3% of the tasks" in done.prose  # since its size is known, and is tiny
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{"agent": "react"}, {"env": "trading", "arms": "full-history,ace"}])
def test_it_chooses_the_settings_that_a_run_would(tiny, settings, tmp_path):
    asked = build_config({"model": str(tiny("llama")), "seeds": 1, "tasks": 10}, settings)
    file = tmp_path / "config.toml"
    file.write_text("".join(f"{k} = {v!r}\n" for k, v in {**settings, "seeds": 1, "tasks": 10}.items()))
    real = tomllib.loads(cli("run", file, "--model", asked.model, "--dry-run").out)
    planned = tomllib.loads(as_toml(resolve_offline(asked).config))
    of_the_machine = {"engine", "device", "dtype", "revision", "writer_constraints"}
    assert {name for name in real if real[name] != planned.get(name)} <= of_the_machine


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--success", 60), "share from 0 to 1"),
        (("--reply-tokens", "nan"), "--reply-tokens must be a number of 0 or more"),
        (("--tokens-per-second", 0), "above 0"),
        (("--input-price", 1), "both --input-price and --output-price"),
        (("--like", "nowhere"), "not a run folder"),
        (("--model", "./nowhere"), "no model folder"),
    ],
)
def test_bad_input_is_named(flags, message):
    done = cli("plan", *FOLLOWER, *flags)
    assert done.code == 2 and message in done.err


def test_a_prompt_that_outgrows_the_context_gets_a_warning():
    (warning,) = plan(*UNKNOWN, "--seeds", 1, "--tasks", 10, "--context", 30)["warnings"]
    assert "Raise --context" in warning


@pytest.mark.integration
@pytest.mark.parametrize("model", ["scripted:expert", "scripted:random"])
@pytest.mark.slow
def test_the_range_on_a_text_game_holds_the_best_and_a_poor_agent(model):
    episodes = [e for stream in played(env="twc", model=model, seeds=1, tasks=8).values() for e in stream]
    found = plan(*UNKNOWN, "--env", "twc", "--seeds", 1, "--tasks", 8)
    assert found["calls_range"][0] <= sum(len(e.steps) for e in episodes) <= found["calls_range"][1]
    assert found["tokens_range"][0] <= sum(e.prompt_tokens for e in episodes) <= found["tokens_range"][1]


@pytest.mark.integration
def test_a_slow_plug_in_plays_only_a_few_tasks():
    found = plan(*UNKNOWN, "--env", "tests/envs/simulators/signs.py:Slow", "--seeds", 5, "--tasks", 100)
    assert (found["calls"], found["rehearsed_tasks"]) == (3000, 8)


def test_a_control_share_scales_the_controls_alone_and_stopping_early_is_an_upper_bound():
    flags = *UNKNOWN, "--env", "trading", "--seeds", 4, "--tasks", 40, "--arms", "empty,growing,filler"
    full, cheap = plan(*flags), plan(*flags, "--control-share", 0.25, "--stop-early")
    assert {arm["arm"]: arm["calls"] for arm in cheap["arms"]} == {"empty": 160, "growing": 160, "filler": 40}
    assert cheap["detectable_control_gap_pp"] > 1.8 * full["detectable_control_gap_pp"]
    assert cheap["detectable_lift_pp"] > full["detectable_lift_pp"]
    assert any("the most that it can play" in text for text in cheap["assumptions"])


def test_the_semantic_retriever_is_rehearsed_without_its_weights(monkeypatch):
    monkeypatch.setattr("fieldlift.models.embeddings._load", lambda *_: pytest.fail("it loaded the embedder"))
    found = plan(*UNKNOWN, "--seeds", 1, "--tasks", 10, "--arms", "empty,growing+retriever=semantic")
    assert found["arms"][1]["tokens"] > found["arms"][0]["tokens"]
    assert any("in place of the semantic retriever" in text for text in found["assumptions"])


def test_a_bad_cell_is_named_before_any_is_rehearsed(tmp_path):
    (tmp_path / "study.toml").write_text('[grid]\nmodel = ["scripted:follower", "./nowhere"]\n')
    done = cli("plan", tmp_path / "study.toml")
    assert done.code == 2 and "In the cell with model ./nowhere" in done.err and "rehearsed" not in done.err
