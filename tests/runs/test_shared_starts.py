"""A prompt is logged without the start that it shares with the one before it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.errors import InputError
from fieldlift.field.arms.arm import StreamId, parse_arm
from fieldlift.records import Call, TaskCalls
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.jsonl import as_line
from tests.helpers import lines

SCHEMAS = "tool: \U0001f527 " * 200 + "\n"


def task_with(prompts):
    return TaskCalls(0, tuple(Call(0, role, 1, prompt, "", 1) for role, prompt in prompts))


def log_in(folder):
    return RunFolder(folder).call_log(StreamId(parse_arm("empty"), 1))


texts = st.lists(st.sampled_from([SCHEMAS, "a", "b\n", "\r\n"]), max_size=5).map("".join)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["actor", "user"]), texts), max_size=6))
def test_whole_prompts_come_back(tmp_path_factory, prompts):
    log = log_in(tmp_path_factory.mktemp("run"))
    log.append([task_with(prompts)])
    assert list(log) == [task_with(prompts)]
    assert [(call["role"], call["prompt"]) for call in lines(log.path)[0]["calls"]] == prompts


def test_a_chat_grows_in_line_with_its_steps_while_another_role_speaks_between_them():
    def size(steps):
        chats = [SCHEMAS + "One step of the episode.\n" * step for step in range(steps)]
        return len(as_line(task_with(turn for chat in chats for turn in [("actor", chat), ("user", "Hi.")])))

    assert size(90) - size(60) == size(60) - size(30) < 30 * 500


@pytest.mark.parametrize("start", [-1, 10**6, 10**10])
def test_a_start_that_the_previous_prompt_lacks_is_damage(tmp_path, start):
    log = log_in(tmp_path)
    log.append([task_with([("actor", SCHEMAS)] * 2)])
    log.path.write_text(log.path.read_text().replace(f'_start":{len(SCHEMAS)}', f'_start":{start}'))
    with pytest.raises(InputError, match="line 1, is damaged"):
        list(log)
