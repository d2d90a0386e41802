"""The settings that are chosen for a machine. The GPUs are mocked, so no CUDA code runs."""

import tomllib
from pathlib import Path

import pytest

from fieldlift.config.loading import build_config, parse_arguments
from fieldlift.errors import InputError
from fieldlift.models.checkpoints.shape import read_shape
from fieldlift.models.hardware import Hardware
from fieldlift.models.scripted import WordTokenizer
from fieldlift.resolve.pipeline import resolve
from fieldlift.resolve.resolved import Resolved
from fieldlift.runs.manifest import Manifest
from tests.helpers import FOLLOWER, SMOL, cli
from tests.mock_server import serving


@pytest.fixture
def machine(monkeypatch):
    def describe(device, free, dtype="float32"):
        hardware = Hardware(device, "this GPU", free, dtype)
        monkeypatch.setattr("fieldlift.resolve.local_model.find_hardware", lambda _: hardware)
        if device == "cuda":
            monkeypatch.setattr("fieldlift.resolve.inputs.find_revision", lambda *_: "abc")
            monkeypatch.setattr("fieldlift.resolve.local_model.load_tokenizer", lambda _: WordTokenizer())

    monkeypatch.setattr("fieldlift.models.vllm.backend.installed_version", lambda: "")
    return describe


def resolved(**settings):
    return next(resolve(Resolved(build_config(settings))))


@pytest.mark.parametrize(
    ("free", "dtype", "size"),
    [(80, "bfloat16", "9B"), (23, "bfloat16", "4B"), (15, "float16", "4B"), (4, "float16", "0.8B")],
)
def test_a_gpu_gets_the_largest_qwen_that_fits(machine, free, dtype, size):
    machine("cuda", free, dtype)
    config = resolved().config
    assert (config.model, config.dtype, config.tasks) == (f"Qwen/Qwen3.5-{size}", dtype, 300)


SUMS = {"env": "reasoning-gym", "tasks": 2, "seeds": 1}
THINKS = {"thinking": True}


@pytest.mark.parametrize(
    ("free", "settings", "limits"),
    [
        (40, {}, (131_072, 16, 0)),
        (40, {"agent": "react"}, (131_072, 1_024, 32_768)),
        (40, THINKS, (131_072, 32_768, 0)),
        (40, SUMS, (131_072, 16_384, 512)),
        (15, THINKS, (32_768, 16_384, 0)),
        (12.1, {"agent": "react"}, (4_096, 256, 1_920)),
        (40, {"context": 8_192, **SUMS}, (8_192, 2_048, 512)),
        (40, {"max_new_tokens": 99, **THINKS}, (131_072, 99, 0)),
    ],
)
def test_the_limits_fit_the_card_and_the_work(machine, free, settings, limits):
    machine("cuda", free, "bfloat16")
    config = resolved(**{"tasks": 2, "seeds": 1} | settings).config
    assert (config.context, config.max_new_tokens, config.history_tokens) == limits


def test_a_run_keeps_its_limits_on_another_card(machine):
    machine("cuda", 15, "bfloat16")
    asked = {"model": "Qwen/Qwen3.5-4B", "agent": "react", "tasks": 2, "seeds": 1, **THINKS}
    first = resolved(**asked)
    kept = Manifest.new(first.config, list(first.picked), {}).earlier_choices(build_config(asked))
    machine("cuda", 80, "bfloat16")
    assert resolved(**kept | asked).config == first.config != resolved(**asked).config


def test_a_server_that_lists_its_context_gives_a_chat_room_to_think():
    with serving() as mock:
        for mock.context, limits in {None: (4_096, 1_024), 20_000: (20_000, 10_000)}.items():
            config = resolved(model="big", base_url=mock.url, tasks=2, seeds=1).config
            assert (config.context, config.max_new_tokens) == limits


@pytest.mark.slow
def test_a_judge_whose_server_lists_no_context_can_read_all_that_the_agent_writes(machine):
    machine("cuda", 40, "bfloat16")
    env = f"{Path(__file__).parents[1] / 'jobs/interview.py'}:Interview"
    with serving() as mock:
        judge = ("--judge-model", "big", "--judge-base-url", mock.url)
        done = cli("run", "--env", env, "--tasks", 2, "--seeds", 1, *judge, "--dry-run")
    assert done.code == 0, done.err
    config = tomllib.loads(done.out)
    assert (config["judge"]["context"], config["judge_tokens"]) == (131_072, 1_024)


def test_the_size_of_the_cache_is_read_from_the_models_config():
    shape = read_shape(build_config({"model": SMOL}))
    assert shape.cached == 2 * 30 * 3 * 64  # keys and values, layers, heads, and the size of a head


def test_a_cpu_gets_a_small_easy_run_and_the_notes_say_what_was_chosen(machine):
    machine("cpu", 8)
    found = resolved(tasks=50)
    config = found.config
    assert (config.model, config.difficulty, config.seeds, config.tasks) == (SMOL, "easy", (1, 2, 3), 50)
    assert (config.context, config.max_new_tokens) == (4096, 16)
    assert (config.engine, config.dtype, len(config.revision)) == ("hf", "float32", 40)
    assert "Chose the engine hf: vLLM is not installed" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("hardware", "settings", "message"),
    [
        (("cpu", 0.3), {"model": SMOL}, r"Too little memory.*needs about 0\.6 GB, and 0\.3 GB is free"),
        (("cuda", 15, "bfloat16"), {"model": "Qwen/Qwen3.5-9B"}, "Too little memory.*smaller --model"),
        (("cuda", 15, "float16"), {"dtype": "bfloat16"}, "no bfloat16. Use --dtype float16"),
        (("cpu", 8), {"model": SMOL, "engine": "vllm"}, r"pip install 'fieldlift\[vllm\]'.*--engine hf"),
        (("cpu", 8), {"model": SMOL, "vllm": {"seed": 1}}, "vLLM arguments were given"),
        (("cpu", 8), {"model": SMOL, "context": 10**6}, "Lower --context"),
        (("cpu", 8), {"model": SMOL, "decode": "generate", "thinking": True}, "no thinking mode"),
    ],
)
def test_what_cannot_run_is_refused_before_any_weights_load(machine, hardware, settings, message):
    machine(*hardware)
    with pytest.raises(InputError, match=message):
        resolved(**settings)


def test_the_pilot_can_be_planned_on_a_machine_that_could_not_run_it(machine, tmp_path):
    machine("cuda", 8, "bfloat16")
    result = cli("run", "pilot", "--dry-run", "--out", tmp_path / "run")
    config = tomllib.loads(result.out)
    assert (config["model"], config["dtype"], config["tasks"]) == ("Qwen/Qwen3.5-9B", "bfloat16", 300)
    assert config["seeds"] == list(range(1, 11))
    assert "A real run would stop here. Too little memory" in result.err
    assert not (tmp_path / "run").exists()


def test_a_dry_run_shows_the_first_prompt_and_loads_no_weights(monkeypatch, tmp_path):
    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", pytest.fail)
    out = cli("run", "demo", "--engine", "hf", "--dry-run", "--out", tmp_path).out
    assert "# <|im_start|>system\n# You are a courier." in out
    assert out.endswith("# <|im_start|>assistant\n# Entrance:\n")


def test_flags_override_the_file_and_a_dry_run_prints_a_config_file(tmp_path):
    file = tmp_path / "run.toml"
    file.write_text('tasks = 9\nk = 3\ntemperature = 1\nseeds = [4, 7]\n[prompt]\nsystem = "Hi."', "utf-16")
    first = cli("run", file, *FOLLOWER, "--tasks", 5, "--dry-run").out
    config = tomllib.loads(first)
    assert (config["tasks"], config["k"], config["seeds"], config["prompt"]["system"]) == (
        5,
        3,
        [4, 7],
        "Hi.",
    )
    file.write_text(first)
    assert cli("run", file, "--dry-run").out == first


@pytest.mark.parametrize(
    ("text", "seeds"), [("3", (1, 2, 3)), ("3-5", (3, 4, 5)), ("1, 4", (1, 4)), ("7-7", (7,))]
)
def test_seeds_are_a_count_a_range_or_a_list(text, seeds):
    assert build_config({"seeds": text}).seeds == seeds


def test_vllm_arguments_are_typed_and_override_those_in_the_file():
    flags = parse_arguments(["enforce-eager=False", "gpu_memory_utilization=0.8", "kv_cache_dtype=fp8"])
    merged = build_config({"vllm": {"enforce_eager": True, "seed": 3}}, {"vllm": flags}).vllm
    assert merged == {
        "enforce_eager": False,
        "seed": 3,
        "gpu_memory_utilization": 0.8,
        "kv_cache_dtype": "fp8",
    }


def test_a_loosely_typed_config_gives_the_same_run(tmp_path):
    (tmp_path / "clean.toml").write_text(
        'env = "trading"\ntasks = 9\nwin_rate = 0.6\narms = "empty,growing+k=3"'
    )
    typed = '# Ours\r\n\r\nEnv = "Trading"\r\nTASKS = "9"\r\nwin-rate = "0.6"\r\n'
    typed += 'arms = ["Empty", "Growing+K=3"]\r\n'
    (tmp_path / "typed.toml").write_bytes(typed.encode("utf-8-sig"))
    clean, typed = (
        cli("run", tmp_path / n, "--model", "scripted:blind", "--dry-run")
        for n in ("clean.toml", "typed.toml")
    )
    assert clean.out == typed.out != ""
