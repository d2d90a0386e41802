"""A simulated user and a judge, played by a mock server whose replies never repeat."""

import json
import threading
import time
from concurrent.futures import wait
from contextlib import nullcontext
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import fieldlift
from fieldlift.bridge.chat import read_chat
from fieldlift.bridge.turns import PLACEHOLDERS
from fieldlift.config.loading import build_config, merge_settings
from fieldlift.data.user_data import UserData
from fieldlift.envs.profile import PluginRecord
from fieldlift.envs.questions.question import Question
from fieldlift.envs.replay import replay_episode
from fieldlift.envs.simulators.guard import HUNG
from fieldlift.envs.simulators.managed import close_environments, simulated_ahead
from fieldlift.envs.walkthrough import Walkthrough
from fieldlift.errors import FieldliftError, InputError
from fieldlift.models.cast import Cast
from fieldlift.models.registry import load_model
from fieldlift.models.server.retries import Retrier
from fieldlift.models.server.tool_calls import chat_fields
from fieldlift.parity.check import Recorded, pack, pack_calls, replay_streams
from fieldlift.records import RoleAudit
from fieldlift.runner.worker import Start, work
from fieldlift.runs.folder import RunFolder
from fieldlift.seeding import Draws
from tests.envs.roles.counter import WAYS
from tests.helpers import cli, lines, logs
from tests.mock_server import chat, prompt_of, serving
from tests.models.server.served import model_at

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples"
COUNTER = f"{HERE}/counter.py:Counter"
OWN_STATE = """
class Diary:
    def __init__(self):
        self.heard = []

    def recall(self, task, field):
        return field.fit(self.heard[-2:])

    def settle(self, experience, field):
        self.heard += [seen.text for seen in experience.observations]
"""


@pytest.fixture(autouse=True)
def closed_environments():
    yield
    close_environments()


@pytest.fixture
def server():
    numbers = count()

    def answer(path, body):
        if not path.endswith("/chat/completions"):
            return 404, {"error": {"message": "no such endpoint"}}
        if "Serve the customer." in body["messages"][0]["content"]:  # This agent ignores its memory.
            return 200, chat(f"Action: {Draws(body['seed']).pick(WAYS)}")
        return 200, chat(f"<think>HIDDEN</think>yes, reply {next(numbers)}.")

    with serving() as mock:
        mock.answer = answer
        yield mock


def sent(server, mark):
    """The requests of the run itself, without those that try the server."""
    return [body for body in server.requests if mark in json.dumps(body["messages"])]


def episodes(folder, arm="*"):
    return [line for path in sorted(folder.glob(f"episodes/{arm}/*.jsonl")) for line in lines(path)]


def config_of(**settings):
    usual = {"env": COUNTER, "model": "scripted:follower", "seeds": [1], "tasks": 3, "arms": ["empty"]}
    # With a record, no process is started to ask the plug-in for its profile.
    usual |= {"dtype": "float32"}
    others = {"env_record": PluginRecord(), "user": {"model": "big"}, "judge": {"model": "big"}}
    return build_config(merge_settings(usual | settings), others)


def results(server, **settings):
    """Play through the real scheduler, in this process and with no folder."""
    config = config_of(**settings)
    other = model_at(server, prompt_cache=config.prompt_cache)

    def open_model(config, tokenizer, needs_writer):
        players = {"user": other, "judge": other}
        return nullcontext(Cast(config, load_model(config, tokenizer), players))

    rounds = list(work(config, [Start(id) for id in config.streams], {}, open_model=open_model))
    return config, [result for round in rounds for _, result in round.played]


def parity_of(config, played):
    """Check one stream as parity does, with the scripted agent as its own reference."""
    tasks = len(played)
    packed = pack([result.episode for result in played], {}, {})
    calls = pack_calls(result.calls for result in played)
    stream = Recorded(config.streams[0], tasks, packed, calls, opening=tasks)
    *_, (_, check) = replay_streams(config, {}, [stream], None, "cpu")
    return check


def interrupt_after(monkeypatch, appends):
    append = RunFolder.append
    numbers = count(1)

    def append_or_stop(*arguments):
        append(*arguments)
        if next(numbers) == appends:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunFolder, "append", append_or_stop)


def watch_requests(monkeypatch):
    """Return a list that gets a future for each request."""
    submit = Retrier.submit
    futures = []

    def submit_and_keep(*arguments):
        futures.append(submit(*arguments))
        return futures[-1]

    monkeypatch.setattr(Retrier, "submit", submit_and_keep)
    return futures


@pytest.mark.integration
def test_a_user_is_asked_once_a_turn_and_a_stopped_run_resumes_and_reports_without_the_server(
    server, tmp_path, monkeypatch, no_figures
):
    (tmp_path / "diary.py").write_text(OWN_STATE)
    diary = f"{tmp_path}/diary.py:Diary"
    folder = tmp_path / "run"
    arms = f"empty,growing,controls,{diary},filler@{diary}"
    run = "run", "--env", COUNTER, "--model", "big", "--base-url", server.url, "--arms", arms
    run += "--seeds", 2, "--tasks", 8, "--out", folder
    interrupt_after(monkeypatch, 12)
    requests = watch_requests(monkeypatch)
    assert cli(*run).code == 130
    assert requests
    wait(requests)  # A run stops at once, so a request may still be on its way to the server.
    stopped = logs(folder)
    logged = {reply["text"] for episode in episodes(folder) for reply in episode["replies"]}
    # Replies for the tasks that were in progress are lost with them.
    lost = len(sent(server, "HIDDEN")) - len(logged)
    assert 0 < len(episodes(folder, "plugin.diary")) < len(episodes(folder, "empty"))

    done = cli(*run)
    assert done.code == 0, done.err
    finished = logs(folder)
    assert all(finished[name].startswith(stopped[name]) for name in stopped)
    # All arms have the same conversations, and each turn is asked once.
    empty = episodes(folder, "empty")
    for arm in (path.name for path in folder.glob("episodes/*")):
        assert [each["replies"] for each in episodes(folder, arm)] == [each["replies"] for each in empty]
    for episode in empty:
        turns = len(episode["steps"]) + 1
        assert [reply["role"] for reply in episode["replies"]] == ["user"] * turns + ["judge"]
        assert episode["roles"]["user"] == {
            "calls": turns,
            "prompt_tokens": 70 * turns,
            "generated_tokens": 9 * turns,
        }
    floor = [line for path in folder.glob("*/episodes/*/*.jsonl") for line in lines(path)]
    turns = {reply["text"] for episode in empty + floor for reply in episode["replies"]}
    assert len(sent(server, "HIDDEN")) == lost + len(turns)

    calls = [call for path in folder.glob("calls/*/*") for line in lines(path) for call in line["calls"]]
    shown = "".join(call["prompt"] for call in calls if call["role"] == "actor")
    assert "yes, reply" in shown
    assert "HIDDEN" not in shown + json.dumps(episodes(folder))
    assert not any(PLACEHOLDERS["user"].encode() in log for log in finished.values())

    server.shutdown()
    server.server_close()
    assert {lift["mean_pp"] for lift in cli("report", folder, "--json").json()["lifts"]} == {0}
    assert "Call to the simulated user" in cli("show", folder, "--arm", "empty", "--task", 0).out
    assert cli("export", folder, "--out", tmp_path / "episodes.parquet").code == 0
    assert set(pd.read_parquet(tmp_path / "episodes.parquet").roles.str["judge"].str["calls"]) == {1}
    assert logs(folder) == finished


def test_a_judge_marks_each_answer_and_a_lost_verdict_is_a_fault_not_a_wrong_mark(server, tmp_path):
    verdicts = {
        "right": (200, chat("yes")),
        "wrong": (200, chat("no")),
        "long": (200, chat("Let me see, the", "length")),
        "silent": (200, chat("")),
        "filtered": (200, chat("yes", "content_filter")),
    }
    server.answer = lambda path, body: verdicts[prompt_of(body).split()[0]]
    records = UserData.of([Question(f"{name} question", "42") for name in verdicts])
    scorer = f"{HERE}/counter.py:judged"
    config, played = results(
        server, env="qa", scorer=scorer, records=records, tasks=5, model="scripted:expert"
    )
    marks = {each.episode.key["question"].split()[0]: each.episode for each in played}
    assert {name: each.fault or each.success for name, each in marks.items()} == {
        "right": True,
        "wrong": False,
        "long": "at step 1: the judge's reply was cut off at its token limit",
        "silent": "at step 1: the judge's reply was empty",
        "filtered": "at step 1: the judge's reply was withheld by the provider (content filter)",
    }
    assert sorted(map(prompt_of, server.requests)) == sorted(f"{v} question | 42 | 42" for v in verdicts)
    for result in played:
        own, _ = result.calls.calls
        assert result.episode.prompt_tokens == own.prompt_tokens
        assert result.episode.roles == {"judge": RoleAudit(1, 70, 9)}
    check = parity_of(config, played)
    assert (check.failures, check.tasks_checked) == ([], 5)


def test_a_replay_and_parity_read_the_log_and_name_a_changed_question(server, monkeypatch):
    config, played = results(server)
    episode = played[0].episode
    server.requests.clear()
    seen = replay_episode(config.environment(1), episode).observations
    assert [each.text for each in seen] == [reply.text for reply in episode.replies[: len(episode.steps)]]
    check = parity_of(config, played)
    assert (check.failures, check.tasks_checked) == ([], 3)

    monkeypatch.setenv("COUNTER_DATE", "tomorrow")
    (difference,) = parity_of(config, played).failures
    assert "user's prompt" in difference.what
    assert "tomorrow" in difference.reference
    with pytest.raises(FieldliftError, match=r"task 0 of seed 1 .* asked the user .*HIDDEN 1 0 tomorrow"):
        replay_episode(config.environment(1), episode)
    assert not server.requests


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=[pytest.mark.integration, pytest.mark.slow])])
def test_equal_actions_with_other_replies_share_no_cached_step(server, workers):
    settings = {"arms": ["empty", "growing"], "model": "scripted:random", "env_workers": workers}
    config, played = results(server, **settings, prompt_cache=0)
    texts = [reply.text for result in played for reply in result.episode.replies]
    assert len(set(texts)) == len(texts) == len(server.requests)
    for result in played:
        shown = [call.prompt for call in result.calls.calls if call.role == "actor"]
        heard = [reply.text for reply in result.episode.replies]
        assert shown and all(text in prompt for text, prompt in zip(heard, shown, strict=False))
    for episode in simulated_ahead(config.environment(1), [result.episode for result in played]):
        assert replay_episode(config.environment(1), episode).observations[0].text == episode.replies[0].text


def test_the_time_limit_covers_a_hang_but_not_the_wait_for_a_model(server):
    threads = set(threading.enumerate())
    server.trouble = lambda number, body: time.sleep(1.5) if number == 1 else None
    config, played = results(server, step_timeout=1, env_args={"mistake": "hang"})
    assert [each.episode.fault for each in played] == ["", f"at step 1: {HUNG}", ""]
    assert not parity_of(config, played).failures
    close_environments()
    for thread in set(threading.enumerate()) - threads:
        if thread.name.endswith("(_loop)"):
            thread.join(10)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("__init__", "only in start, observe, act and outcome"),
        ("task", "only in start, observe, act and outcome"),
        ("role", 'needs role="user" or role="judge", not \'writer\''),
        ("option", "asked for n=2"),
        ("thread", "from another thread"),
    ],
)
def test_a_wrong_use_of_the_bridge_is_named_even_if_the_code_catches_it(mistake, message):
    config = config_of(env_args={"mistake": mistake})
    with pytest.raises(InputError, match=message):
        Walkthrough(config.environment(1).start(0)).play(lambda seen: "card")


@pytest.mark.integration
@pytest.mark.slow
def test_the_example_is_short_and_conforms_and_the_expert_wins_it(server):
    example = EXAMPLES / "returns_desk.py"
    assert len(example.read_text().splitlines()) < 60
    fieldlift.check_environment(f"{example}:ReturnsDesk", tasks=6)
    _, played = results(
        server,
        env=f"{example}:ReturnsDesk",
        model="scripted:expert",
        agent="tools",
        decode="generate",
        max_new_tokens=99,
    )
    assert [each.episode.success for each in played] == [True] * 3
    assert len(server.requests) == 2 * 3


def test_a_user_is_still_asked_for_a_reply_after_the_agents_was_lost():
    """Without the last turn, a server would refuse the chat, or continue the user's own message."""
    turns = [("system", "Play."), ("user", ""), ("assistant", "Hello?"), ("user", " ")]
    asked = read_chat([{"role": role, "content": text} for role, text in turns], {})
    sent = [(each["role"], each["content"]) for each in chat_fields(asked.prompt, "server")["messages"]]
    assert sent == [turns[0], ("user", "(no reply)"), turns[2], ("user", "(no reply)")]
