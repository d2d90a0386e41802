"""Measure how far planted engine faults move the scores, and list the dtypes in which parity catches them.

    python scripts/planted_faults.py [MODEL]

The prompts come from a scripted run on a tuning seed. The correct and the faulty scores both come from HF in
float32, so each gap is caused by the fault alone.
"""

import asyncio
import sys
from dataclasses import replace
from statistics import fmean

import torch

from fieldlift.config.config import Config
from fieldlift.field.arms.arm import StreamId, parse_arm
from fieldlift.models.encoding import Encoder
from fieldlift.models.hf.engine import HFEngine
from fieldlift.models.registry import load_tokenizer
from fieldlift.parity.tolerance import TOLERANCES
from fieldlift.runner.context import build_context
from fieldlift.runner.worker import Start, work

SEED, TASKS = 1000, 25


def first_steps(config, encoder):
    scripted, id = config.for_lookup(), StreamId(parse_arm("growing"), SEED)
    episodes = [played.episode for round in work(scripted, [Start(id)], {}) for _, played in round.played]
    context, encoded = build_context(config, id, encoder, {}, {}), []
    for episode in episodes:
        task = context.env.task_at(episode.task)
        recall = asyncio.run(context.memory.recall(task, None))
        encoded.append(
            encoder.encode(context.agent.first_request(task, context.env.start(task.index).observe(), recall))
        )
        for event in episode.memory_events:
            context.memory.apply(event)
    return encoded


def main(model):
    config = Config(model=model, device="cpu", dtype="float32", difficulty="easy", tasks=TASKS)
    tokenizer = load_tokenizer(config)
    prompts = first_steps(config, Encoder(tokenizer, config.context))
    engine = HFEngine(config, tokenizer.stop_ids)

    def scores(change=lambda ids: ids):
        answers = (engine.score([replace(q, ids=change(q.ids)) for q in p.queries()]) for p in prompts)
        return [list(p.trie.scores(answer).values()) for p, answer in zip(prompts, answers, strict=True)]

    correct = scores()
    faults = {
        "another request's answer": correct[1:] + correct[:1],
        "the first token doubled": scores(lambda ids: ids[:1] + ids),
        "the first token lost": scores(lambda ids: ids[1:]),
        "the first 16 tokens lost": scores(lambda ids: ids[16:]),
    }
    weights = [(weight, weight.detach().clone()) for weight in engine._model.parameters()]
    for noise in (0.01, 0.05):
        generator = torch.Generator().manual_seed(0)
        for weight, original in weights:
            weight.data = original * (1 + noise * torch.randn(original.shape, generator=generator))
        faults[f"{noise:.0%} noise on every weight"] = scores()

    for name, faulty in faults.items():
        gaps = [abs(a - b) for pair in zip(correct, faulty, strict=True) for a, b in zip(*pair, strict=True)]
        caught = [d for d, t in TOLERANCES.items() if max(gaps) > t.max_gap or fmean(gaps) > t.mean_gap]
        print(f"{name}: largest {max(gaps):.3f}, mean {fmean(gaps):.3f}; caught in {', '.join(caught)}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M-Instruct")
