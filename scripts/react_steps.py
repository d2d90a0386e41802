"""Count vLLM's steps for a ReAct cell of the `gpu` study on an H100. No GPU or model is used.

    PYTHONPATH=/tmp/vllm .venv-vllm/bin/python scripts/react_steps.py [TASKS]

Set /tmp/vllm up as scheduler_steps.py says. The arms, seeds and prompts are real, and the game is a stand-in
for ALFWorld. Replies come from the stand-in of `fieldlift plan`, with actions of 20 to 60 tokens and memories
of 300 to 700. The exit code is 1 if the steps exceed 1.25 times the longest stream's own tokens.
"""

import sys
import tomllib
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from scheduler_no_model import NoModelLLM
from scheduler_steps import CARDS

from fieldlift.config.loading import build_config, merge_settings
from fieldlift.jobs.plan.rehearsal import _rehearsed
from fieldlift.jobs.plan.stand_in import ADVICE, Behaviour, Director, StandIn
from fieldlift.models.base import GenerationRequest
from fieldlift.models.encoding import Encoder
from fieldlift.models.model import TokenModel
from fieldlift.models.vllm.engine import VLLMEngine
from fieldlift.records import ACTOR
from fieldlift.resolve.local_model import GPU_WINDOW
from fieldlift.resolve.pipeline import resolve_offline
from fieldlift.runner.scheduler import schedule
from fieldlift.runner.worker import Start, build_streams
from fieldlift.seeding import Draws

GAME = f"{Path(__file__).with_name('stand_in_game.py')}:Rooms"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 32_768
TARGET = 1.25


class InRounds(VLLMEngine):
    """Finishes every request before it takes more."""

    def step(self, new):
        answers = super().step(new)
        while len(answers) < len(new):
            answers |= super().step({})
        return answers


class Simulated(TokenModel):
    """The stand-in writes each reply, and the engine takes the steps for a reply of that length."""

    def __init__(self, resolved, engine, written):
        super().__init__(Encoder(resolved.tokenizer, CONTEXT), engine, resolved.config.prompt_cache)
        self._resolved = resolved
        self._written = written  # by the request, so that the second run need not write them again

    async def reply(self, request):
        key = hash(repr(request))
        if key not in self._written:
            self._written[key] = await self._stand_in(request)
        call, question = self._written[key]
        await self._replies(question)
        return call

    async def _stand_in(self, request):
        draws = Draws(request.seed, "length")
        behaviour = Behaviour(0, draws.pick(range(20, 61)), draws.pick(range(300, 701)))
        call = await StandIn(self._resolved.config, self._resolved.tokenizer, behaviour).reply(request)
        prompt = request.prompt
        if request.role == ACTOR:
            prompt = prompt.with_text(-1, prompt.last.rpartition(ADVICE)[0])
        ids = self._encoder.encode(replace(request, prompt=prompt)).ids
        return call, GenerationRequest(ids, request.seed, 1.0, len(call.tokens))


def resolve_cell(tasks):
    study = tomllib.loads((files("fieldlift") / "config/studies/gpu.toml").read_text())
    settings = {"arms": study["arms"], "seeds": study["seeds"], "env": GAME, "agent": "react"}
    settings |= {"tasks": tasks, "model": TOKENIZER, "window": GPU_WINDOW}
    resolved = resolve_offline(build_config(merge_settings(settings | {"writer_tokens": 1024})))
    resolved.config = _rehearsed(resolved.config).model_copy(update={"context": CONTEXT})
    return resolved


def simulate(resolved, kind, written):
    """Return the scheduler, and the tokens that each stream generated."""
    config = resolved.config
    llm = NoModelLLM(CARDS["H100, 9B"], True, None, CONTEXT)
    with patch("fieldlift.models.vllm.engine.start_vllm", return_value=(llm, {}, {})):
        model = Simulated(resolved, kind(config, ()), written)
    streams = build_streams(config, resolved.tokenizer, list(map(Start, config.streams)), {}, config.tasks)
    for stream in streams:
        director = Director(config, stream.context.env, stream.id.seed, Behaviour(0, 0, 0))
        stream.context = replace(stream.context, adviser=director)
    generated = Counter()
    for played in schedule(streams, model):
        for id, result in played:
            assert not result.episode.fault, result.episode.fault
            generated[id] += sum(call.generated_tokens for call in result.calls.calls)
    return llm, generated


def main(tasks=6):
    resolved = resolve_cell(int(tasks))
    written = {}
    print("| scheduler | steps | steps for each token of the longest stream | tokens | tokens a step |")
    print("| --- " * 5 + "|")
    for name, kind in {"in rounds": InRounds, "continuous": VLLMEngine}.items():
        llm, generated = simulate(resolved, kind, written)
        ratio = len(llm.steps) / max(generated.values())
        figures = f"{len(llm.steps):,} | {ratio:.2f} | {sum(llm.steps):,} | {fmean(llm.steps):,.0f}"
        print(f"| {name} | {figures} |", flush=True)
    id, tokens = generated.most_common(1)[0]
    print(f"\nThe longest of {len(generated)} streams, {id.arm} on seed {id.seed}, wrote {tokens:,} tokens.")
    print(f"Requests were preempted {llm.preemptions} times.")
    return ratio > TARGET


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
