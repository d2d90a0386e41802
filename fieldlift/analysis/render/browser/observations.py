"""Recover what the agent saw from its logged prompts.

The logs keep observations only there, and a report may not play an environment again. If a prompt has an
unknown form, its new text is shown as it is.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from os.path import commonprefix
from string import Formatter
from typing import NamedTuple

from fieldlift.analysis.render.browser.turns import TurnReader
from fieldlift.config.config import Config
from fieldlift.config.model_settings import EXPERT, RANDOM
from fieldlift.records import Episode, Recall, Step, from_action
from fieldlift.runner.agent.prompts import slot_text
from fieldlift.runner.agent.replies import ANSWER

ADVICE = re.compile(r'\nAdvice: ".*"\Z')  # Only the scripted expert and the random agent get this line.
UP_TO_A_GAP = re.compile(r"\A.*\(Steps left out after this: \d+\.\)", re.DOTALL)  # as `History` marks one
SLOTS = {"task": ".*?", "observation": ".*?", "actions": "[^\n]*"}


class Seen(NamedTuple):
    text: str
    offered: str = ""  # the list of actions
    goal: str = ""


def observations(
    config: Config, episode: Episode, notes: tuple[str, ...], prompts: Mapping[int, str]
) -> dict[int, Seen]:
    """Return what was seen before each step, given the first prompt of each step that has one.

    A step has none if its action was the only one, or came in an earlier reply. The next prompt then has it.
    """
    reader = _Reader(config, episode, notes)
    found: dict[int, Seen] = {}
    last = -1
    for step, prompt in prompts.items():
        latest = reader.latest(prompt, step, step - last) or [Seen(_new_lines(prompt, prompts.get(last, "")))]
        found.update(zip(range(step, last, -1), reversed(latest), strict=False))
        last = step
    return {step: _without_result(seen, episode.steps[:step]) for step, seen in found.items()}


def _new_lines(prompt: str, previous: str) -> str:
    lines = prompt.split("\n")
    shared = commonprefix([lines, previous.split("\n")])
    return "\n".join(lines[len(shared) :])


class _Reader:
    def __init__(self, config: Config, episode: Episode, notes: tuple[str, ...]) -> None:
        self._config = config
        self._episode = episode
        self._turns = TurnReader(config.server_api == "chat")
        self._slot = slot_text(config.prompt, Recall(notes=notes)) if notes else ""
        self._history = ""  # that of the last prompt that was read

    def latest(self, prompt: str, step: int, count: int) -> list[Seen]:
        """Return the observations of up to `count` steps, of which this is the last."""
        if step and self._config.chats:
            return self._from_chat(prompt, step, count)
        message = self._turns.only_message(self._without_notes(prompt))
        if message is None:
            return []
        seen = self._fitted(self._config.prompt.user, message)
        return self._from_history(seen, step, count) if self._config.keeps_history else [seen]

    def _from_chat(self, prompt: str, step: int, count: int) -> list[Seen]:
        template = self._config.prompt
        answer = self._turns.answer_to(prompt, self._said(step - 1)) if count == 1 else None
        answers = self._turns.last_answers(prompt, min(count, step)) if answer is None else [answer]
        latest = [self._fitted(template.next_user, answer) for answer in answers]
        if count > step == len(answers):
            opening = self._turns.first_message(self._without_notes(prompt))
            latest.insert(0, self._fitted(template.user, opening or ""))
        return latest

    def _said(self, number: int) -> str:
        """Return words that the agent's turn for a step has, in any template."""
        action = self._episode.steps[number].action
        if action is None:
            return self._episode.thoughts[number] if self._episode.thoughts else ""
        move = from_action(action) if self._config.agent == "tools" else action
        return move if isinstance(move, str) else move.name

    def _from_history(self, seen: Seen, step: int, count: int) -> list[Seen]:
        """The step agent has one text, in which each observation follows the reply before it."""
        history = seen.text
        texts = []
        for earlier in range(step - 1, step - 1 - count, -1):
            if earlier < 0:
                texts.append(history)
                continue
            splits = self._around_reply(f"{history}\n", earlier)
            if not splits:
                break
            if earlier == step - count:
                # An observation may repeat the reply. The real one follows the last prompt's history.
                splits = [split for split in splits if self._was_read(split[0])] or splits
            history, after = splits[-1]
            texts.append(after)
        self._history = seen.text
        newest, *older = texts or [seen.text]
        return [*(Seen(text, goal=seen.goal) for text in reversed(older)), seen._replace(text=newest)]

    def _around_reply(self, history: str, number: int) -> list[tuple[str, str]]:
        """Return the texts before and after each place that has a step's reply."""
        step = self._episode.steps[number]
        thought = self._episode.thoughts[number] if self._episode.thoughts else ""
        for label in (step.stage, ANSWER):
            taken = "" if step.action is None else f"{label}: {step.action}"
            reply = "\n".join(filter(None, [thought, taken])) or f"{label}: none"
            if places := list(re.finditer(re.escape(f"{reply}\n"), history)):
                return [(history[: at.start()].rstrip(), history[at.end() :].rstrip()) for at in places]
        return []

    def _was_read(self, history: str) -> bool:
        return self._history.rstrip().endswith(UP_TO_A_GAP.sub("", history).strip())

    def _without_notes(self, prompt: str) -> str:
        if self._slot in prompt:
            return prompt.replace(self._slot, "", 1)
        return prompt.replace(f"\n{self._slot.rstrip()}", "", 1)  # It ends its message.

    def _fitted(self, template: str, message: str) -> Seen:
        if self._config.model in (EXPERT, RANDOM):
            message = ADVICE.sub("", message)
        fit = _pattern(template).fullmatch(message)
        if fit is None:
            return Seen(message)
        text, offered, goal = (fit.groupdict().get(slot) or "" for slot in ("observation", "actions", "task"))
        return Seen(text, offered, goal)


@lru_cache(maxsize=16)
def _pattern(template: str) -> re.Pattern[str]:
    """Return a pattern for the messages that a template gives, once their notes are removed."""
    unused = dict(SLOTS)
    lines: list[str] = []
    for line in template.replace("{memory}", "").rstrip().split("\n"):
        if "{actions}" in line and line.count("{") == 1 and lines:
            lines[-1] += f"(?:\n{_line_pattern(line, unused)})?"  # It is absent if no action is listed.
        else:
            lines.append(_line_pattern(line, unused))
    return re.compile(r"(?:\n|\Z)".join(lines), re.DOTALL)


def _line_pattern(line: str, unused: dict[str, str]) -> str:
    parts = []
    for words, slot, _, _ in Formatter().parse(line):
        parts.append(re.escape(words))
        if slot in unused:
            parts.append(f"(?P<{slot}>{unused.pop(slot)})")
        elif slot:
            parts.append(".*?")
    return "".join(parts)


def _without_result(seen: Seen, before: Sequence[Step]) -> Seen:
    """The transcript gives a result beside its action."""
    if not before:
        return seen
    return seen._replace(text=seen.text.removeprefix(f"Result: {before[-1].result}.").lstrip("\n"))
