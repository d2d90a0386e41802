"""Fill in the prompt template for one step."""

from dataclasses import dataclass, replace
from functools import lru_cache

from fieldlift.config.config import Config
from fieldlift.records import Message, Observation, Prompt, Recall, Task
from fieldlift.runner.agent.history import History
from fieldlift.runner.agent.replies import ACTION, ANSWER

# These sentences are part of a run, so rewording them would change its results.
ASK_FOR_ACTION = 'You may think first. End your reply with a line "Action: " and one of the listed actions.'
ASK_FOR_COMMAND = 'You may think first. End your reply with a line "Action: " and your action.'
ASK_FOR_ANSWER = 'You may think first. End your reply with a line "Answer: " and your final answer alone.'


@dataclass(frozen=True)
class Prompter:
    config: Config
    instructions: str
    place: str

    def label(self, observation: Observation) -> str:
        """Return the word that introduces the agent's action at this step."""
        if self.config.agent == "react":
            return ANSWER if observation.stage == ANSWER and not observation.actions else ACTION
        return observation.stage if observation.actions or observation.stage == ACTION else ANSWER

    def is_labelled(self, observation: Observation) -> bool:
        """Whether the model writes freely at this step, and ends with a labelled line."""
        return not observation.actions or (self.config.agent, self.config.decode) == ("react", "generate")

    def prompt(self, task: Task, recall: Recall, now: Observation, history: History | None = None) -> Prompt:
        if not (history and history.steps):
            return self._single_turn(task, recall, now, now)
        if self.config.agent == "step":
            return self._single_turn(task, recall, replace(now, text=history.as_text()), now)
        # The slot stays in the first message. Only the last message lists the actions.
        start = self._single_turn(task, recall, Observation(history.first.stage, history.opening), now)
        later = [Observation(now.stage, past.then) for past in history.steps]
        later[-1] = replace(later[-1], actions=now.actions)
        template = self.config.prompt.next_user
        messages = list(start.messages)
        for past, seen in zip(history.steps, later, strict=True):
            messages.append(Message("assistant", past.reply))
            messages.append(Message("user", _fill(template, self._slots(task, seen)) or "."))
        return replace(start, messages=tuple(messages))

    def _single_turn(self, task: Task, recall: Recall, shown: Observation, now: Observation) -> Prompt:
        template = self.config.prompt
        slot = [] if recall.empty else [template.memory_heading, *recall.lines]
        memory = "".join(f"{line}\n" for line in slot if line)
        slots = self._slots(task, shown, memory if self.place == "usual" else "")
        reply_start = (
            "" if self.config.thinking else template.reply_start.format_map(slots | {"stage": now.stage})
        )
        parts = [_fill(template.system, slots), self._reply_format(now), template.examples]
        system, user = "\n\n".join(filter(None, parts)), _fill(template.user, slots)
        if memory and self.place == "far":
            system, user = (memory + system, user) if system else (system, memory + user)
        elif memory and self.place == "near":
            user = f"{user}\n{memory.rstrip()}"
        return Prompt.of(system, user, reply_start)

    def _reply_format(self, now: Observation) -> str:
        if (own := self.config.prompt.reply_format) is not None:
            return own
        if not self.is_labelled(now):
            return ""
        if now.actions:
            return ASK_FOR_ACTION
        return ASK_FOR_ANSWER if self.label(now) == ANSWER else ASK_FOR_COMMAND

    def _slots(self, task: Task, seen: Observation, memory: str = "") -> dict[str, str]:
        return {
            "instructions": self.instructions,
            "task": task.text,
            "memory": memory,
            "observation": seen.text,
            "actions": ", ".join(seen.actions),
            "stage": seen.stage,
        }


def _fill(template: str, slots: dict[str, str]) -> str:
    if slots["actions"]:
        return template.format_map(slots)
    return _without_action_list(template).format_map(slots).rstrip()


@lru_cache(maxsize=16)
def _without_action_list(template: str) -> str:
    """Leave out each line that does nothing but list the actions."""
    lines = template.split("\n")
    return "\n".join(line for line in lines if "{actions}" not in line or line.count("{") > 1)
