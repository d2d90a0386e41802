"""A stand-in for a language model. It gets the real prompts, and has a chosen skill and length of reply."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from fieldlift.bridge.mock_json import mock_json
from fieldlift.config.config import Config
from fieldlift.config.model_settings import ModelSettings
from fieldlift.envs.base import Attempt, close_attempt, solution_of
from fieldlift.envs.guarded import start_attempt, task_of
from fieldlift.envs.tools.guesses import guess
from fieldlift.envs.walkthrough import Stop, Walkthrough
from fieldlift.envs.world import World
from fieldlift.errors import TaskFault
from fieldlift.field.memory import READ
from fieldlift.jobs.plan.filler import matching, prose
from fieldlift.models.base import Generated, Tokenizer
from fieldlift.models.encoding import Encoder
from fieldlift.models.model import Model
from fieldlift.models.scripted import with_advice
from fieldlift.records import END_OF_THOUGHT, Call, Message, Observation, Request, from_action
from fieldlift.runner.agent.advice import Adviser
from fieldlift.seeding import Draws

GOLDEN_RATIO = 0.6180339887  # Its multiples spread the solved tasks evenly, without a period.
USUAL_THOUGHT = 2000  # tokens
SHORT_MEMORY = 64  # tokens that a writer's thought always leaves for its reply
READ_CHANCE = 1 / 3  # of reading an archived entry, where an arm offers that
LOGPROB = -1.2345678901234567  # It is as long in the log as a real one.
ADVICE = with_advice("", "").removesuffix('""')

_solutions: dict[tuple[str, int, int], list[str]] = {}  # A study's cells often have the same tasks.


@dataclass(frozen=True)
class Behaviour:
    solved: float  # the share of tasks on which it follows the environment's solution
    reply_tokens: int  # This and the next are lowered to the run's limits.
    writer_tokens: int
    hopeless: bool = False  # On the other tasks it acts at random, but never takes the winning action.


def thought_tokens(limit: int) -> int:
    """Guess the length of a thought. A high limit doesn't make a model think for longer."""
    return min(limit // 2, USUAL_THOUGHT)


def solution(config: Config, seed: int, index: int) -> list[str]:
    """Return the actions that solve a task, as far as the environment gives them."""
    world = config.model_dump_json(include={"env", *config.env_class.Settings.model_fields})
    if (key := (world, config.world_of(seed), index)) not in _solutions:
        # A pooled simulator that has once been asked for a solution works one out at every later step.
        with closing(config.model_copy(update={"env_workers": 0}).environment(seed)) as env:
            _solutions[key] = _solve(env, index)
    return _solutions[key]


def _solve(env: World, index: int) -> list[str]:
    actions: list[str] = []

    def choose(seen: Observation) -> str | Stop:
        action = env.truth(index).get(seen.stage) or solution_of(attempt)
        if not action:
            return Stop.HERE
        actions.append(action)
        return action

    with suppress(TaskFault):
        attempt = start_attempt(env, task_of(env, index))
        Walkthrough(attempt).play(choose)
        close_attempt(attempt)
    return actions


@dataclass(frozen=True)
class Director(Adviser):
    """Chooses each of the stand-in's actions. It passes them on in the prompt, as an adviser does."""

    behaviour: Behaviour

    def advice(self, index: int, attempt: Attempt, seen: Observation, step: int) -> str:
        solves = ((index + self.seed) * GOLDEN_RATIO) % 1 < self.behaviour.solved
        known = solution(self.config, self.seed, index) if solves or self.behaviour.hopeless else []
        if solves and step < len(known):
            return known[step]
        draws = Draws(self.seed, "stand-in", index, step)
        if seen.tools:
            return guess(seen.tools, draws)
        allowed = [action for action in seen.actions if action not in known[-1:]]
        return draws.pick(allowed or seen.actions or ["none"])


class StandIn(Model):
    def __init__(self, settings: ModelSettings, tokenizer: Tokenizer, behaviour: Behaviour) -> None:
        self._settings, self._tokenizer, self._behaviour = settings, tokenizer, behaviour
        self._encoder = Encoder(tokenizer, context=2**63)
        super().__init__()

    async def reply(self, request: Request) -> Call:
        return self._act(request) if request.role == "actor" else self._write(request)

    def _act(self, request: Request) -> Call:
        user, _, advice = request.prompt.last.rpartition(ADVICE)
        action, draws = json.loads(advice), Draws(request.seed)
        request = replace(request, prompt=request.prompt.with_text(-1, user))
        if choices := request.choices:
            if READ in choices and draws.chance(READ_CHANCE):
                action = READ
            chosen = action if action in choices else choices[0]
            scores = {choice: LOGPROB * (1 if choice == chosen else 10**6) for choice in choices}
            # Encoding the choices would be slow, and would change the count by at most a token.
            return self._encoder.encode(replace(request, choices=())).call(scores)
        if request.prompt.tools:
            return self._use_tools(request, action, draws)
        label = "" if request.prompt.reply_start else "Answer:\n" if "\n" in action else "Answer: "
        tokens = min(self._behaviour.reply_tokens, request.max_new_tokens)
        thought = prose(tokens - self._encoder.count_text(f"\n{label}{action}") - 1, draws)
        end = END_OF_THOUGHT if self._settings.thinking else ""
        return self._reply(request, f"{thought}{end}\n{label}{action}".lstrip())

    def _use_tools(self, request: Request, action: str, draws: Draws) -> Call:
        move = from_action(action)
        tokens = min(self._behaviour.reply_tokens, request.max_new_tokens)
        text = prose(tokens - self._encoder.count_text(action) - 1, draws)
        reply = Message("assistant", move) if isinstance(move, str) else Message("assistant", text, (move,))
        end = END_OF_THOUGHT if self._settings.thinking else ""
        return replace(self._reply(request, f"{text}{end}\n{action}"), reply=reply)

    def _write(self, request: Request) -> Call:
        draws, form = Draws(request.seed), request.constraint
        thought = thought_tokens(request.max_new_tokens) if self._settings.thinking else 0
        whole = min(self._behaviour.writer_tokens, request.max_new_tokens)
        tokens = max(whole - thought, min(whole, SHORT_MEMORY))
        if form and form.kind == "regex":
            text = matching(form.text, tokens, self._encoder.count_text, draws)
        elif form and form.kind == "json":
            text = mock_json(form.text, request.prompt, prose(max(1, tokens // 4), draws))
        else:
            text = f"{prose(max(1, tokens - 2), draws)}."
        return self._reply(request, f"{prose(thought, draws)}{END_OF_THOUGHT}{text}" if thought else text)

    def _reply(self, request: Request, text: str) -> Call:
        """The count keeps to the limit, but the text stays whole, so that it can be read."""
        ids = self._tokenizer.encode(text)[: request.max_new_tokens - 1] + self._tokenizer.stop_ids[:1]
        encoded = self._encoder.encode(request)
        if self._settings.server_api == "chat":
            return replace(encoded.call(text=text), unseen_tokens=len(ids))
        return encoded.call(text=text, reply=Generated(ids, (LOGPROB,) * len(ids)))
