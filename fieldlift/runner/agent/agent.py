"""The agent turns each decision into a request, and reads an action from the answer."""

from functools import cache

from fieldlift.config.config import Config
from fieldlift.config.model_settings import EXPERT, RANDOM
from fieldlift.models.encoding import Encoder
from fieldlift.models.scripted import with_advice
from fieldlift.records import (
    END_OF_THOUGHT,
    THOUGHT,
    Call,
    Measure,
    Observation,
    Recall,
    Request,
    Step,
    Task,
)
from fieldlift.runner.agent.actions import parse_action, parse_free_answer
from fieldlift.runner.agent.history import History
from fieldlift.runner.agent.prompts import Prompter
from fieldlift.runner.agent.replies import Reading, read_labelled
from fieldlift.runner.draw import draw
from fieldlift.seeding import stable_seed


class Agent:
    """An agent knows its seed but not its arm, so every arm gets the same random draws."""

    def __init__(
        self, config: Config, instructions: str, seed: int, encoder: Encoder, place: str = "usual"
    ) -> None:
        self._config, self._seed, self._encoder = config, seed, encoder
        self._prompter = Prompter(config, instructions, place)

    def request(
        self,
        task: Task,
        recall: Recall,
        observation: Observation,
        step: int,
        history: History | None = None,
        advice: str | None = None,
    ) -> Request:
        prompt = self._prompter.prompt(task, recall, observation, history)
        choices = observation.actions if self._chooses(observation) else ()
        if advice is not None:
            prompt = prompt.with_text(-1, with_advice(prompt.last, advice))
            if advice in choices and self._config.model in (EXPERT, RANDOM):
                choices = (advice,)  # These two always follow the advice, so there is nothing to score.
        return Request(
            prompt,
            stable_seed(self._seed, task.index, step, "act"),
            task.index,
            step,
            choices=choices,
            temperature=self._config.temperature,
            max_new_tokens=0 if choices else self._config.max_new_tokens,
        )

    def read(self, call: Call, observation: Observation, reply_start: str = "") -> Reading:
        config = self._config
        if self._chooses(observation):
            return Reading(draw(call.scores, call.seed, config.temperature))
        if call.withheld:
            return Reading(None)
        if (config.thinking or THOUGHT in call.text) and END_OF_THOUGHT not in call.text:
            return Reading(None, cut_off=True)
        reply, pattern = call.text.rpartition(END_OF_THOUGHT)[2], config.prompt.reply_pattern
        if self._prompter.is_labelled(observation):
            unfinished = call.cut_off or self._encoder.is_unfinished(call.tokens)
            return read_labelled(reply_start + reply, observation, unfinished, pattern)
        if call.cut_off:
            return Reading(None, cut_off=True)
        if pattern is None and (config.thinking or config.server_api == "chat"):
            return Reading(parse_free_answer(reply, observation))
        return Reading(parse_action(reply, observation.actions, pattern))

    def remember(
        self, history: History | None, seen: Observation, step: Step, thought: str, then: Observation
    ) -> History | None:
        """Add a finished step to the episode's history, if this agent keeps one."""
        if not (self._config.history_tokens or self._config.agent == "react"):
            return None
        history = history or History(seen, self._config.history_tokens, self._encoder.count_text)
        history.add(step, thought, self._prompter.label(seen), then)
        return history

    def measure(self, task: Task, first: Observation) -> Measure:
        """Return a function that counts the tokens that a slot adds to the task's first prompt."""
        count = cache(lambda recall: self._encoder.count(self._prompter.prompt(task, recall, first)))
        return lambda recall: 0 if recall.empty else count(recall) - count(Recall())

    def _chooses(self, observation: Observation) -> bool:
        return self._config.decode == "choose" and bool(observation.actions)
