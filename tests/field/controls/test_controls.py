import asyncio
import re
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.config.config import Config
from fieldlift.deposits.synthesis import claims, header
from fieldlift.field.arms.arm import StreamId, parse_arm
from fieldlift.field.arms.kinds import CONTROLS
from fieldlift.field.controls.neutral import PROSE
from fieldlift.models.encoding import Encoder
from fieldlift.models.registry import load_tokenizer
from fieldlift.records import Recall
from fieldlift.runner.context import build_context
from tests.helpers import SMOL, played

TASKS = 120
MATCHED = [name for name in CONTROLS if name != "blank"]


@cache
def source(seed=1000, difficulty="easy"):
    return played(arms="growing", seeds=[seed], tasks=TASKS, difficulty=difficulty)["growing", seed]


@cache
def encoder(model):
    return Encoder(load_tokenizer(Config(model=model)), 4096)


def control(kind, history, seed=1000, model="scripted:follower", difficulty="easy"):
    histories = {StreamId(parse_arm("growing"), seed): history}
    return build_context(
        Config(difficulty=difficulty), StreamId(parse_arm(kind), seed), encoder(model), {}, histories
    )


def recall(context, task):
    return asyncio.run(context.memory.recall(context.env.task_at(task), None))


def slots(kind):
    """Return each filled slot with the source's episode for that task."""
    context = control(kind, source())
    return [(slot, e) for e in source() if not (slot := recall(context, e.task)).empty]


def deposit_text(id):
    return source()[int(id[1:])].memory_events[0].text


def in_prompt(context, task, slot):
    """Count the slot's tokens independently, by tokenizing the whole prompt with and without it."""
    tokenizer, first = encoder(SMOL)._tokenizer, context.env.start(task).observe()
    prompts = [
        context.agent.first_request(context.env.task_at(task), first, r).prompt for r in (slot, Recall())
    ]
    full, bare = (len(tokenizer.encode(tokenizer.chat(p) + p.reply_start)) for p in prompts)
    return full - bare


@cache
def counted_by_smollm(difficulty):
    context, history = control("growing", (), model=SMOL, difficulty=difficulty), []
    for episode in source(difficulty=difficulty):
        history.append(
            replace(episode, memory_tokens=in_prompt(context, episode.task, recall(context, episode.task)))
        )
        for event in episode.memory_events:
            context.memory.apply(event)
    return history


@pytest.mark.parametrize("difficulty", ["easy", "hard"])
@pytest.mark.parametrize("kind", MATCHED)
def test_with_a_real_tokenizer_a_slot_is_within_two_tokens_or_one_long_item(kind, difficulty):
    history = counted_by_smollm(difficulty)
    context = control(kind, history, model=SMOL, difficulty=difficulty)
    assert sum(bool(episode.retrieved) for episode in history) > 15
    for episode in history:
        slot = recall(context, episode.task)
        assert slot.empty == (not episode.retrieved)
        over = in_prompt(context, episode.task, slot) - episode.memory_tokens
        assert abs(over) <= 2 or (over > 2 and len(slot.notes) == 1 and not slot.padding)
        assert slot.empty or slot.notes or kind == "filler"


@settings(max_examples=200)
@given(st.sampled_from(CONTROLS), st.integers(1000, 1002), st.integers(0, TASKS - 1), st.data())
def test_no_control_reads_from_the_current_task_or_a_later_one(kind, seed, task, data):
    history = source(seed)
    task = next((e.task for e in history[task:] if e.retrieved), task)
    # Replace everything that the source did from this task onwards with another world's episodes.
    other = source(1003)
    current = replace(
        other[task], retrieved=history[task].retrieved, memory_tokens=history[task].memory_tokens
    )
    forged = control(kind, [*history[:task], current, *other[task + 1 :]], seed)
    # The slot must not depend on which earlier tasks this process ran, either.
    for earlier in sorted(data.draw(st.sets(st.integers(0, task), max_size=3))):
        recall(forged, earlier)
    slot = recall(forged, task)
    assert slot == recall(control(kind, history, seed), task)
    assert all(int(id[1:]) < task for id in slot.ids if id[0] in "dt")


def test_demos_are_successes_of_any_key_and_retrieved_ones_are_of_this_key():
    sampled, retrieved = (
        [(source()[int(id[1:])], e) for slot, e in slots(kind) for id in slot.ids]
        for kind in ("demos", "retrieved-demos")
    )
    assert all(shown.success for shown, _ in sampled + retrieved)
    assert all(shown.key == e.key for shown, e in retrieved)
    assert sum(shown.key == e.key for shown, e in sampled) < len(sampled) / 4


def test_uniform_draws_whole_deposits_from_all_of_the_past():
    drawn = [
        (id, note, e) for slot, e in slots("uniform") for id, note in zip(slot.ids, slot.notes, strict=True)
    ]
    assert all(note == deposit_text(id) for id, note, _ in drawn)
    ages = [int(id[1:]) / e.task for id, _, e in drawn]
    assert 0.4 < sum(ages) / len(ages) < 0.6


def test_shuffled_has_the_right_header_on_another_keys_contents():
    for slot, episode in slots("shuffled"):
        for id, note in zip(slot.ids, slot.notes, strict=True):
            assert note == f"{header(episode.key)} {deposit_text(id).partition('] ')[2]}"
            assert source()[int(id[1:])].key != episode.key


def test_corrupt_swaps_every_action_for_another_valid_one():
    actions = control("empty", ()).env.actions
    for slot, episode in slots("corrupt"):
        assert slot.ids == episode.retrieved
        for id, note in zip(slot.ids, slot.notes, strict=True):
            true, swapped = dict(claims(deposit_text(id), actions)), dict(claims(note, actions))
            assert true.keys() == swapped.keys() == actions.keys()
            assert not true.items() & swapped.items()


def test_curated_gives_the_true_rule_for_the_key():
    env = control("empty", ()).env
    for slot, episode in slots("curated"):
        rules = {
            stage: env.inner.rules[episode.key["family"], stage].way(episode.key) for stage in env.actions
        }
        assert [dict(claims(note, env.actions)) for note in slot.notes] == [rules]


def test_neutral_slots_say_nothing_of_the_task():
    env = Config(difficulty="hard").environment(1)
    telling = {word for words in [*env.actions.values(), *env.axes.values()] for word in words}
    assert not telling & set(re.findall(r"\w+", " ".join(PROSE).lower()))
    assert all(not slot.notes and not re.search(r"\w", slot.padding) for slot, _ in slots("filler"))
    assert {slot for slot, _ in slots("blank")} == {Recall(padding="")}


def test_a_fixed_budget_matches_every_arm_with_whole_trajectories():
    streams = played(
        arms="empty,growing,own-demos,controls", difficulty="easy", seeds=1, tasks=80, slot_tokens=120
    )
    assert {e.memory_tokens for e in streams["empty", 1]} == {0}
    for arm in ["growing", "own-demos", *MATCHED]:
        filled = [e for e in streams[arm, 1] if e.memory_tokens]
        assert len(filled) > 20
        assert all(abs(e.memory_tokens - 120) <= 2 for e in filled), arm


def test_an_agent_that_ignores_notes_is_the_same_under_every_control():
    streams = played(model="scripted:blind", arms="empty,growing,own-demos,controls", seeds=1, tasks=100)
    assert len({tuple(e.steps for e in episodes) for episodes in streams.values()}) == 1
