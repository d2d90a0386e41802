"""Score prompts with a tiny random-weight model, on the engine that a run would use and on the reference."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import cast

from fieldlift.config.config import Config
from fieldlift.jobs.doctor.check import Check
from fieldlift.models.base import Query
from fieldlift.models.registry import backend_for
from fieldlift.parity.tolerance import TOLERANCES
from fieldlift.resolve.pipeline import resolve
from fieldlift.resolve.resolved import Resolved

PROMPTS, SHARED_TOKENS = 24, 100
REMEDY = (
    "If the engine is vLLM, `fieldlift run --engine hf` avoids it. Otherwise install fieldlift again in a "
    "new environment. Please report the failure, with this output."
)


def try_model(folder: Path) -> Iterator[Check]:
    from fieldlift.models.hf.random_model import save_random_model

    save_random_model(folder)
    (resolved,) = resolve(Resolved(Config(model=str(folder))))
    config, queries = resolved.config, _queries()
    backend = backend_for(config)
    tokenizer = backend.load_tokenizer()
    # The reference goes first, because vLLM takes most of a card and never gives it back.
    reference = backend.load_reference(tokenizer)
    expected = [reference.score_one(query) for query in queries]
    # Only a server leaves a prompt unanswered.
    scored = cast(list[Sequence[float]], backend.load_engine(tokenizer).score(queries))

    gaps = [abs(a - b) for rows in zip(scored, expected, strict=True) for a, b in zip(*rows, strict=True)]
    limit = TOLERANCES[config.dtype]
    detail = (
        f"a tiny random Qwen3.5 on {backend.label} ({config.device}, {config.dtype}) differs from the "
        f"reference by {fmean(gaps):.2g} on average (limit {limit.mean_gap:g}) and at most {max(gaps):.2g} "
        f"(limit {limit.max_gap:g}), over {len(gaps)} log-probabilities"
    )
    if fmean(gaps) <= limit.mean_gap and max(gaps) <= limit.max_gap:  # A NaN fails this test.
        yield Check("model", "ok", detail)
    else:
        yield Check("model", "failed", detail, REMEDY)


def _queries() -> list[Query]:
    """The prompts share a prefix and differ in length, as a run's do, so the prefix cache is tested too."""
    random, tokens = Random(0), range(256)
    shared = random.choices(tokens, k=SHARED_TOKENS)
    return [
        Query((*shared, *random.choices(tokens, k=1 + 2 * number)), tuple(random.sample(tokens, 5)))
        for number in range(PROMPTS)
    ]
