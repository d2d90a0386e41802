import subprocess
import sys

import pytest

from tests.helpers import FOLLOWER, cli, real_cli


def assert_refused(result, message):
    assert (result.code, result.out) == (2, "")
    assert result.err.count("fieldlift: ") == 1
    assert message in result.err.splitlines()[-1]
    assert "Traceback" not in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "scripted:folower"), "Did you mean 'scripted:follower'?"),
        (("--model", "./no-such-folder"), "no model folder"),
        (("--model", "not a name!"), "Check the name"),
        (("--arms", "empty,growng"), "Unknown arm 'growng'. Did you mean 'growing'?"),
        (("--arms", "empty,empty"), "more than once"),
        (("--env", "chess"), "Choose from: delivery"),
        (("--tasks", 0), "Bad value 0 for tasks: it should be greater than or equal to 1"),
        (("--seeds", 0), "give a count"),
        (("--seeds", "5-3"), "give a count"),
        (("--seeds", 10**12), "at most 1,000"),
        (("--temperature", "nan"), "finite"),
        (("--difficulty", "brutal"), "'easy', 'standard' or 'hard'"),
        (("--engine", "vllm"), "not a language model"),
        (("--dtype", "bfloat16"), "not a language model"),
        (("--vary", "decoding", "--temperature", 0), "copies of each other"),
        (("--edge", 0.3), "edge is not a setting of --env delivery"),
        (("--env", "trading"), "difficulty is not a setting of --env trading"),
        (("--gate", "off", "--gate-ratio", 2), "gate_ratio does nothing"),
        (("--thinking", "--decode", "choose"), "--decode generate"),
        (("--feedback", "noisy:0.2", "--gate-ratio", 2), "'success'. Drop it."),
        (("--writer-model", "big", "--writer-base-url", "http://localhost/?k=1"), "FIELDLIFT_WRITER_API_KEY"),
        (("--judge-model", "big", "--judge-base-url", "localhost"), "For the judge (set by --judge-*"),
        (("--vllm", "eager"), "NAME=VALUE"),
        (("--context", 10), "but the context holds 10"),
        (("absent.toml",), "no config file"),
    ],
)
def test_a_bad_flag_gets_one_message_and_leaves_nothing(tmp_path, flags, message):
    assert_refused(cli("run", *FOLLOWER, *flags, "--out", tmp_path / "run"), message)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("taks = 3", "Unknown config key 'taks'. Did you mean 'tasks'?"),
        ("[prompt]\nsytem = 'x'", "Did you mean 'prompt.system'?"),
        ("# nothing", "holds no settings"),
        ("tasks = true", "Bad value True for tasks"),
        ("tasks = = 3", "line 1"),
        ("[prompt]\nuser = '{task}'", "{memory} exactly once"),
        ("[prompt]\nuser = '{memory}{task.__class__}'", "Unknown prompt slot"),
    ],
)
def test_a_bad_config_file_gets_one_message(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    assert_refused(cli("run", tmp_path / "bad.toml", *FOLLOWER, "--dry-run"), message)


@pytest.mark.parametrize("verb", ["report", "parity", "show"])
def test_a_folder_that_is_no_run_is_refused(tmp_path, verb):
    assert_refused(cli(verb, tmp_path / "absent"), "not a run folder")
    assert not (tmp_path / "absent").exists()


@pytest.mark.integration
def test_a_refusal_in_the_worker_reaches_the_user_without_a_traceback(tmp_path):
    assert_refused(real_cli("run", "--model", tmp_path, "--out", tmp_path / "run"), "needs config.json")


def test_a_scripted_run_and_its_report_import_no_model_library():
    code = "import sys, fieldlift.jobs.run; print({'torch', 'transformers', 'vllm'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
