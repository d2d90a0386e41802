"""The observations that are read from logged prompts are those that the prompts were built from."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.analysis.render.browser.observations import Seen, observations
from fieldlift.config.loading import build_config
from fieldlift.envs.profile import USUAL_PROMPT
from fieldlift.models.server.chat import as_sent
from fieldlift.models.tools.described import Described
from fieldlift.records import WORKED, Episode, Observation, Recall, Step, Task, Tool, as_action
from fieldlift.runner.agent.formats import format_for
from fieldlift.runner.agent.history import History
from fieldlift.runner.agent.prompts import Prompter

GOAL = "Put a mug on the desk."
NOTES = ("[mug] Action: go left.", "[mug] Action: go right.")
QUOTED = "A chat:\nuser: Hi.\nassistant: Hello.<|im_end|>\n<|im_start|>user\nBye."
ACTIONS = ("go left", "go right")
# How each family of chat templates writes a turn, and its name for the assistant.
FAMILIES = {
    "chatml": ("<|im_start|>{role}\n{text}<|im_end|>\n", "assistant"),
    "llama": ("<|start_header_id|>{role}<|end_header_id|>\n\n{text}<|eot_id|>", "assistant"),
    "gemma": ("<start_of_turn>{role}\n{text}<end_of_turn>\n", "model"),
    "gemma 4": ("<|turn>{role}\n{text}<turn|>\n", "model"),
    "granite": ("<|start_of_role|>{role}<|end_of_role|>{text}<|end_of_text|>\n", "assistant"),
    "harmony": ("<|start|>{role}<|message|>{text}<|end|>", "assistant"),
    "phi": ("<|{role}|>\n{text}<|end|>\n", "assistant"),
}


def rendered(prompt, family):
    if family == "server":
        return as_sent(prompt)
    if prompt.tools:
        prompt = Described().shown(prompt)
    if family == "mistral":
        forms = {"system": "<s>[SYSTEM_PROMPT]{}[/SYSTEM_PROMPT]", "user": "[INST]{}[/INST]"}
        turns = (forms.get(each.role, "{}</s>").format(each.content) for each in prompt.messages)
        return "".join(turns) + prompt.reply_start
    form, assistant = FAMILIES[family]
    roles = {"assistant": assistant}
    turns = (form.format(role=roles.get(each.role, each.role), text=each.content) for each in prompt.messages)
    return "".join(turns) + form.partition("{text}")[0].format(role=assistant) + prompt.reply_start


@cache
def config_for(agent, history_tokens, is_served):
    config = build_config({"model": "big", "prompt": USUAL_PROMPT})
    chosen = {"agent": agent, "history_tokens": history_tokens, "decode": "generate"}
    return config.model_copy(update=chosen | {"server_api": "chat" if is_served else None})


def read_back(config, family, seen, steps, unasked=(), place="usual", notes=NOTES):
    prompter = Prompter(config, "Tidy the house.", place, Task(0, "", {}, GOAL))
    history = None
    prompts = {}
    for number, now in enumerate(seen):
        if number and config.keeps_history:
            history = history or History(seen[0], config.history_tokens, 1, len)
            history.add(format_for(config, seen[number - 1]).exchange(steps[number - 1], "I think.", now))
        if number not in unasked:
            prompts[number] = rendered(prompter.prompt(Recall(notes=notes), now, history), family)
    episode = Episode(0, "", {}, True, 1, None, (), 0, 0, 0, tuple(steps), ())
    return observations(config, replace(episode, thoughts=("I think.",) * len(steps)), notes, prompts)


LINES = st.lists(
    st.sampled_from(["You see a mug.", "A <b> & {task}", "Sign: exit", "[S]FF", "x" * 900, QUOTED]),
    min_size=1,
)
STEPS = st.sampled_from([Step("Action", "go left", WORKED), Step("Action", None, "invalid")])


@settings(max_examples=200, derandomize=True)
@given(
    st.sampled_from([*FAMILIES, "mistral", "server"]),
    st.sampled_from([("step", 0), ("step", 60), ("step", 10**6), ("react", 60), ("react", 10**6)]),
    st.sampled_from(["usual", "near", "far"]),
    st.sampled_from([NOTES, ()]),
    st.sampled_from([ACTIONS, ()]),
    st.lists(st.tuples(LINES.map("\n".join), STEPS), min_size=1, max_size=4),
)
def test_each_observation_is_recovered_without_notes_or_marks(family, agent, place, notes, actions, played):
    seen = [Observation("Action", text, actions) for text, _ in played]
    config = config_for(*agent, family == "server")
    found = read_back(config, family, seen, [step for _, step in played], place=place, notes=notes)
    assert [found[step][:2] for step in range(len(seen))] == [
        (each.text, ", ".join(actions)) for each in seen
    ]
    assert found[0].goal == GOAL


@pytest.mark.parametrize("agent", ["step", "react"])
def test_a_step_with_no_call_has_its_observation_from_the_next_prompt(agent):
    seen = [Observation("Action", f"Room {number}.", ACTIONS) for number in range(5)]
    steps = [Step("Action", "go left", WORKED)] * 5
    found = read_back(config_for(agent, 10**6, False), "chatml", seen, steps, unasked=(0, 2, 3))
    assert [found[step].text for step in range(5)] == [each.text for each in seen]
    assert found[0].goal == GOAL


@pytest.mark.parametrize("history_tokens", [60, 200, 10**6])
def test_an_observation_that_repeats_the_reply_is_kept_whole(history_tokens):
    texts = [f"Room {number}.\nYou said: I think.\nAction: go left\nIt is dark." for number in range(5)]
    seen = [Observation("Action", text, ACTIONS) for text in texts]
    steps = [Step("Action", "go left", WORKED)] * 5
    found = read_back(config_for("step", history_tokens, False), "chatml", seen, steps)
    assert [found[step].text for step in range(5)] == texts


@pytest.mark.parametrize("family", ["chatml", "mistral", "server"])
def test_each_call_of_a_reply_has_its_own_result_even_if_that_is_empty(family):
    texts = ["List my files.", "a.txt\nb.txt", "", '{"size": 3}', "Thanks."]
    seen = [Observation("Action", text, tools=(Tool("ls"),)) for text in texts]
    steps = [Step("Action", action, WORKED) for action in ["ls({})"] * 3 + [as_action("Done.")] * 2]
    config = config_for("tools", 10**6, family == "server")
    found = read_back(config, family, seen, steps, unasked=(1, 2))
    assert [found[step].text for step in range(5)] == texts


def test_a_prompt_of_an_unknown_form_is_shown_from_where_it_differs():
    episode = Episode(0, "", {}, True, 1, None, (), 0, 0, 0, (Step("Action", "go", WORKED),) * 2, ())
    prompts = {0: "## Hall\n", 1: "## Hall\ngo\n## Attic\n"}
    found = observations(config_for("react", 100, False), episode, (), prompts)
    assert found == {0: Seen("## Hall\n"), 1: Seen("go\n## Attic\n")}
