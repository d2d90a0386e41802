"""An episode as a transcript. Each step is a list of entries, in the order in which they happened."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fieldlift.analysis.render.browser.observations import Seen, observations
from fieldlift.config.config import Config
from fieldlift.config.roles import ENVIRONMENT_ROLES
from fieldlift.privacy.paths import without_paths
from fieldlift.records import (
    ACTOR,
    END_OF_THOUGHT,
    USER,
    WORKED,
    Call,
    Episode,
    Step,
    TaskCalls,
    ToolCall,
    as_action,
    from_action,
)
from fieldlift.runner.agent.replies import ACTION, ANSWER

LABELS = (ACTION, ANSWER)
LONGEST_TEXT = 20_000  # characters
MOST_CHANCES = 6

Chances = list[tuple[str, float, bool]]  # each action with its probability, and whether it was taken


class Entry(NamedTuple):
    kind: str  # how the page draws it
    label: str
    content: str | Chances


def transcript_of(config: Config, episode: Episode, logged: TaskCalls) -> tuple[str, list[list[Entry]]]:
    """Return the goal and the steps."""
    asked = defaultdict[int, list[Call]](list)
    if config.owns_loop:  # A harness's calls are not its steps, but its episode has all that was seen.
        seen = dict(enumerate(map(Seen, episode.seen)))
        goal = logged.task_text
    else:
        for call in logged.calls:
            if call.role == ACTOR:
                asked[call.step].append(call)
        prompts = {step: calls[0].prompt for step, calls in asked.items()}
        seen = observations(config, episode, logged.notes, prompts)
        goal = next((seen[step].goal for step in sorted(seen) if seen[step].goal), "")
    steps = _Steps(config, episode, seen, asked, _others_turns(config, episode, logged))
    return clipped(goal), steps.entries()


def clipped(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}\n[The page leaves out the other {len(text) - LONGEST_TEXT:,} characters.]"


def _others_turns(config: Config, episode: Episode, logged: TaskCalls) -> Mapping[int, list[tuple[str, str]]]:
    """Return the role and the words of a simulated user or a judge, by the number of steps before them.

    Their prompts may hold what only they may know, and are never shown.
    """
    turns = defaultdict[int, list[tuple[str, str]]](list)
    for reply in episode.replies:
        turns[reply.steps].append((reply.role, reply.text))
    heard = 0
    for call in logged.calls if config.owns_loop else ():
        if call.role not in ENVIRONMENT_ROLES:
            continue
        text = call.text.rpartition(END_OF_THOUGHT)[2].strip()
        later = range(heard, len(episode.seen)) if call.role == USER else ()
        step = next((step for step in later if episode.seen[step].endswith(text)), len(episode.steps))
        heard = step + 1 if step in later else heard
        turns[step].append((call.role, text))
    return turns


class _Steps:
    def __init__(
        self,
        config: Config,
        episode: Episode,
        seen: Mapping[int, Seen],
        asked: Mapping[int, list[Call]],
        others: Mapping[int, list[tuple[str, str]]],
    ) -> None:
        self._episode = episode
        self._seen = seen
        self._asked = asked
        self._others = others
        self._is_harness = config.owns_loop
        self._has_tools = config.agent == "tools" or bool(episode.tools)

    def entries(self) -> list[list[Entry]]:
        """A tool's result stays with its call, and whatever follows the last action stays with that."""
        steps: list[list[Entry]] = []
        previous = None
        for number, step in enumerate([*self._episode.steps, None]):
            heard = list(self._heard(number, previous))
            is_over = step is None and number not in self._asked
            if steps and (is_over or isinstance(self._move(previous), ToolCall)):
                steps[-1] += heard
                heard = []
            entries = [*heard, *self._replies(number, step), *self._taken(number, step)]
            if entries:
                steps.append(entries)
            previous = step
        return steps

    def _move(self, step: Step | None) -> ToolCall | str | None:
        """Return the call or the message that a step stands for, if it was taken among tools."""
        if not (self._has_tools and step and step.action):
            return None
        move = from_action(step.action)
        return move if as_action(move) == step.action else None

    def _heard(self, number: int, previous: Step | None) -> Iterator[Entry]:
        others = self._others.get(number, [])
        for role, text in others:
            yield Entry("role", ENVIRONMENT_ROLES[role].title.capitalize(), clipped(text))
        if number not in self._seen:
            return
        text = self._seen[number].text
        if isinstance(self._move(previous), ToolCall):
            yield Entry("returned", "Tool result", clipped(text))
        elif text and text.strip() not in [words.strip() for _, words in others]:
            yield Entry("seen", "User" if self._has_tools else "Observation", clipped(text))

    def _replies(self, number: int, step: Step | None) -> Iterator[Entry]:
        thought = self._episode.thoughts[number] if step and self._episode.thoughts else ""
        if self._is_harness and thought:
            yield Entry("thought", "Thoughts", clipped(thought))
        calls = self._asked.get(number, [])
        offered = self._seen[number].offered if number in self._seen else ""
        if offered and not any(call.scores for call in calls):
            yield Entry("offered", "Actions on offer", clipped(offered))
        for call in calls[:-1]:
            yield _reply(call, None)
            yield Entry("remark", "", "The agent chose to read from memory, and was then asked again.")
        if calls and self._adds_to_action(calls[-1], step, thought):
            yield _reply(calls[-1], step.action if step else None)

    def _adds_to_action(self, call: Call, step: Step | None, thought: str) -> bool:
        """Whether a reply has more to read than the action that was taken from it."""
        if not (step and step.action) or call.scores or END_OF_THOUGHT in call.text:
            return True
        if self._move(step) is not None:
            return bool(thought)
        words = call.text.strip()
        return words not in (step.action, *(f"{label}: {step.action}" for label in (step.stage, *LABELS)))

    def _taken(self, number: int, step: Step | None) -> Iterator[Entry]:
        if step is None:
            return
        move = self._move(step)
        if isinstance(move, str):
            yield Entry("action", "Agent", clipped(move))
        elif move:
            yield Entry("call", "Tool call", clipped(step.action or ""))
        else:
            yield Entry("action", step.stage, clipped(step.action or "no valid action"))
        if self._asked and number not in self._asked and move is None:
            yield Entry("remark", "", "Only one action was on offer, so the model was not asked.")
        if step.result != WORKED:
            yield Entry("failed", "Result", clipped(step.result))


def _reply(call: Call, action: str | None) -> Entry:
    if call.fault:
        return Entry("failed", "No reply", without_paths(call.fault))
    if call.withheld:
        return Entry("failed", f"Withheld by the provider ({call.withheld})", clipped(call.text))
    if call.scores:
        return Entry("chances", "", _chances(call.scores, action))
    if action is None:
        return Entry("reply", "Reply", clipped(call.text.strip()))
    return Entry("thought", "Thoughts and whole reply", clipped(call.text.strip()))


def _chances(scores: Mapping[str, float], taken: str | None) -> Chances:
    """Keep the likeliest actions and the one that was taken, in the order in which they were offered."""
    best = max(scores.values())
    weights = {action: math.exp(score - best) for action, score in scores.items()}
    total = sum(weights.values())
    kept: Sequence[str | None] = [*sorted(weights, key=lambda each: -weights[each])[:MOST_CHANCES], taken]
    shown = {action: weight for action, weight in weights.items() if action in kept}
    chances = [(action, round(weight / total, 3), action == taken) for action, weight in shown.items()]
    if others := [weight for action, weight in weights.items() if action not in kept]:
        chances.append((f"({len(others)} more)", round(sum(others) / total, 3), False))
    return chances
