"""Turn an episode into the numbers that the statistics use."""

from fractions import Fraction
from zlib import crc32

from fieldlift.analysis.stats.results import FULL_SCORE
from fieldlift.envs.questions.base import STAGE as QUESTION_STAGE
from fieldlift.records import INVALID, REVEALS, TIMED_OUT, Episode


def measures_of(episode: Episode, start: int) -> dict[str, int]:
    """Return one task's value for each field of ArmResults. `start` is the starting field's size."""
    ops = [event.op for event in episode.memory_events]
    results = [step.result.partition(REVEALS)[0] for step in episode.steps]
    unanswered = sum(step.action is None for step in episode.steps)
    if episode.optimal_cost is None and [step.stage for step in episode.steps] == [QUESTION_STAGE]:
        unanswered |= results[0] in (INVALID, TIMED_OUT)  # An answer that its scorer can't mark is lost too.
    return {
        "success": episode.success,
        "score": round(FULL_SCORE * (episode.success if episode.score is None else Fraction(*episode.score))),
        "retrieved": bool(episode.retrieved),
        "deposits": ops.count("add") - ops.count("retire") + (start if episode.task == 0 else 0),
        "memory_tokens": episode.memory_tokens,
        "prompt_tokens": episode.prompt_tokens,
        "generated_tokens": episode.generated_tokens,
        "steps": len(episode.steps),
        "dropped_steps": episode.dropped_steps,
        "crowded": episode.crowded,
        "shortened": episode.shortened,
        "embedded": episode.embedded,
        "invalid_steps": results.count(INVALID) + results.count(TIMED_OUT),
        "unanswered": unanswered,
        "timed_out": results.count(TIMED_OUT),
        "cut_off": episode.cut_off,
        "near_miss": episode.near_miss,
        "actions": crc32(repr([step.action for step in episode.steps]).encode()),
        "writer_calls": episode.writer.calls,
        "writer_tokens": episode.writer.tokens,
        "unusable": episode.writer.unusable,
        **vars(episode.context),
        **vars(episode.server),
        **vars(episode.slot),
    }
