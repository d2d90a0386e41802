"""A simulated user and a judge: which model plays them, and how their calls are counted."""

import json
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from fieldlift.config.config import Config
from fieldlift.config.hosts import hosts_of
from fieldlift.errors import InputError
from tests.helpers import SMOL, cli, lines, parity_json
from tests.mock_server import chat, prompt_of, serving

INTERVIEW = "--env", f"{Path(__file__).with_name('interview.py')}:Interview", "--seeds", 1, "--tasks", 3


@pytest.fixture
def servers(monkeypatch):
    """Return a function that starts a server, whose replies have 9 tokens and whose prompts have 70."""
    monkeypatch.setenv("FIELDLIFT_API_KEY", "key-of-the-agent")
    monkeypatch.setenv("FIELDLIFT_JUDGE_API_KEY", "key-of-the-judge")
    with ExitStack() as stack:

        def start():
            mock = stack.enter_context(serving())
            mock.trouble = lambda _, body: (200, chat("yes", tokens=min(9, body["max_completion_tokens"])))
            return mock

        yield start


def asked(mock, start):
    return [body for body in mock.requests if prompt_of(body).startswith(start)]


@pytest.mark.integration
def test_each_role_has_its_model_key_and_count_and_the_floor_faces_the_same(servers, tmp_path):
    own, judge = servers(), servers()
    models = "--model", "big", "--base-url", own.url, "--judge-model", "wise", "--judge-base-url", judge.url
    run = "run", *INTERVIEW, *models, "--arms", "empty", "--temperature", 0.9, "--out", tmp_path
    done = cli(*run)
    assert done.code == 0, done.err
    assert "since --server-api is chat" not in done.err  # The command never said so.
    assert (own.keys, judge.keys) == ({"Bearer key-of-the-agent"}, {"Bearer key-of-the-judge"})
    assert not asked(own, "Judge") and not asked(judge, "Play")
    # Each has three calls for the agent, and three for the floor.
    for bodies in (asked(own, "Play"), asked(judge, "Judge")):
        assert [(body["temperature"], body["max_completion_tokens"]) for body in bodies] == [(0, 1024)] * 6

    report = json.loads((tmp_path / "report/report.json").read_text())
    counts = {"arm": "empty", "calls": 3, "prompt_tokens": 210, "generated_tokens": 27}
    assert report["roles"] == [
        {"role": "user", "model": "big", **counts},
        {"role": "judge", "model": "wise", **counts},
    ]
    episodes = lines(next(tmp_path.glob("episodes/empty/*")))
    assert [(each["prompt_tokens"], each["generated_tokens"]) for each in episodes] == [(70, 9)] * 3
    assert report["floor"]["success"] == 1
    assert "wise on a server, at temperature 0" in (tmp_path / "report/report.html").read_text()
    assert not any(b"key-of-the" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert " ".join(done.out.split()).count("run took another 3 calls and 237 tokens.") == 2

    own.requests.clear()
    judge.requests.clear()
    assert cli(*run).out == done.out
    assert own.requests == judge.requests == []  # A finished run needs neither server.


@pytest.mark.slow
def test_a_finished_run_needs_no_server_and_keeps_its_judge(servers, tmp_path):
    mock = servers()
    tables = "".join(f'[{role}]\nmodel = "big"\nbase_url = "{mock.url}"\n' for role in ("user", "judge"))
    (tmp_path / "config.toml").write_text(f"{tables}temperature = 0.5\n")
    run = "run", tmp_path / "config.toml", *INTERVIEW, "--model", "scripted:random", "--out", tmp_path / "run"
    assert cli(*run).code == 0
    assert {body["temperature"] for body in asked(mock, "Judge")} == {0.5}
    mock.requests.clear()
    assert cli(*run).code == 0
    assert "judge_temperature was 0.5 and is now 0.1" in cli(*run, "--judge-temperature", 0.1).err
    assert "--user-base-url again" in cli("ablate", tmp_path / "run", "--arms", "filler").err
    assert mock.requests == []


@pytest.mark.slow
def test_a_judge_that_reasons_at_length_gets_a_longer_reply_and_context(servers):
    mock = servers()
    mock.trouble = lambda _, body: (
        200,
        chat("yes") if body["max_completion_tokens"] > 2000 else chat("", "length"),
    )
    judge = "--judge-model", "wise", "--judge-base-url", mock.url
    done = cli("run", *INTERVIEW, "--model", "scripted:random", *judge, "--dry-run")
    assert done.code == 0, done.err
    config = tomllib.loads(done.out)
    assert (config["judge_tokens"], config["judge"]["context"], config["context"]) == (4096, 8192, 4096)


@pytest.mark.slow
def test_a_transfer_warns_if_each_model_faced_its_own_user(servers, tmp_path):
    own, judge = servers(), servers()
    (tmp_path / "config.toml").write_text(f'base_url = "{own.url}"\n')
    models = "--writers", "one", "--readers", "two", "--judge-model", "wise", "--judge-base-url", judge.url
    done = cli("transfer", tmp_path / "config.toml", *INTERVIEW, *models, "--out", tmp_path / "out", "--json")
    assert done.code == 0, done.err
    (warning,) = [text for text in json.loads(done.out)["warnings"] if "differs between runs" in text]
    assert "simulated user differs between runs (one, two)" in warning
    assert (own.keys, judge.keys) == ({"Bearer key-of-the-agent"}, {"Bearer key-of-the-judge"})


@pytest.mark.slow
def test_a_study_names_the_judge_and_warns_if_it_varies(servers, tmp_path):
    url = servers().url
    judges = ", ".join(f'{{ model = "{name}", base_url = "{url}" }}' for name in ("kind", "harsh"))
    (tmp_path / "study.toml").write_text(f"[grid]\njudge = [{judges}]\n")
    models = "--model", "scripted:random", "--user-model", "big", "--user-base-url", url
    done = cli("study", tmp_path / "study.toml", *INTERVIEW, *models, "--out", tmp_path / "out", "--json")
    assert done.code == 0, done.err
    report = json.loads(done.out)
    assert "the simulated user was big (through a server) and the judge was harsh" in report["methods"]
    (warning,) = [text for text in report["warnings"] if "differs between runs" in text]
    assert "judge differs between runs (harsh, kind)" in warning


@pytest.mark.slow
def test_parity_scores_the_replies_of_the_runs_own_model_only(servers, tmp_path):
    judge = "--judge-model", "wise", "--judge-base-url", servers().url
    small = "--arms", "empty", "--max-new-tokens", 4, "--user-tokens", 200, "--engine", "hf"
    done = cli("run", *INTERVIEW, "--model", SMOL, *judge, *small, "--out", tmp_path)
    assert done.code == 0, done.err
    check = parity_json(tmp_path)["arms"]["empty"]
    report = json.loads((tmp_path / "report/report.json").read_text())
    user, _ = report["roles"]
    assert (check["verdict"], check["role_calls"]) == ("equivalent", 6)
    assert check["role_tokens_scored"] == user["generated_tokens"] > 0
    assert report["floor"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ("--model", "scripted:follower", "--judge-model", "wise"),
            "nothing in --env delivery asks a judge",
        ),
        (("--model", "scripted:follower", "--user-tokens", 9), "Drop --user-tokens"),
        ((*INTERVIEW, "--model", "scripted:random"), "Give a real model as --user-model or --judge-model"),
        ((*INTERVIEW, "--user-model", "scripted:random"), "can't be a simulated user"),
        ((*INTERVIEW, "--user-base-url", "http://127.0.0.1:1/v1"), "The user needs a model"),
        ((*INTERVIEW, "--user-share", 0.5), "runs on this machine"),
        ((*INTERVIEW, "--exact"), "Drop --exact"),
    ],
)
def test_settings_that_cannot_work_are_refused(flags, message):
    done = cli("plan", *flags)
    assert done.code == 2 and message in done.err


def test_a_judge_that_no_scorer_asks_is_refused_with_the_scorer_that_would(tmp_path):
    questions = tmp_path / "questions.csv"
    questions.write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(20)))
    flags = ("--env", "qa", "--dataset", questions, "--model", "scripted:random", "--judge-model", "wise")
    assert "choose the scorer called judge" in cli("plan", *flags).err


def test_a_plan_counts_the_roles_apart():
    done = cli("plan", *INTERVIEW, "--model", "big", "--base-url", "http://127.0.0.1:1/v1", "--json")
    plan = json.loads(done.out)
    assert (plan["calls"], plan["role_calls"]) == (6, 12)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"user": {"model": "a", "temperature": 1.0}}, {("actor", "user"): 1}),
        ({"user": {"model": "b"}, "judge": {"model": "b"}}, {("user", "judge"): 0.5, ("actor",): 0.5}),
        (
            {"writer": {"model": "b"}, "user": {"model": "c"}},
            {("writer",): 0.4, ("user",): 0.3, ("actor",): 0.3},
        ),
        ({"model": "scripted:random", "user": {"model": "b"}}, {("user",): 1, ("actor",): 0}),
        ({"judge": {"model": "a", "base_url": "http://127.0.0.1:1"}}, {("judge",): 0, ("actor",): 1}),
    ],
)
def test_equal_models_load_once_and_the_rest_divide_the_memory(settings, expected):
    hosts = hosts_of(Config(**{"model": "a"} | settings))
    assert [(host.roles, host.share) for host in hosts] == list(expected.items())


def test_shares_must_leave_the_agent_some_memory():
    with pytest.raises(InputError, match="add up to 100%"):
        hosts_of(Config(model="a", writer={"model": "b"}, judge={"model": "c"}, judge_share=0.6))
