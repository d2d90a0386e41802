"""Check that a memory method or an environment is deterministic, resumes, and doesn't peek ahead.

Each trial runs in a new process with its own hash seed, using the real scheduler and a scripted agent.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from unittest.mock import patch

from scipy.stats import binomtest

from fieldlift.config.config import LOOKUP_AGENT, Config
from fieldlift.config.loading import build_config, merge_settings, split_typed
from fieldlift.config.memory_settings import parse_names
from fieldlift.envs.delivery.settings import EASY_WORLD, NOISE_WORLD
from fieldlift.errors import FieldliftError
from fieldlift.executors.child import in_child
from fieldlift.field.arms.arm import Arm, StreamId, parse_arm, with_leaders
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.jobs.check_streams import (
    Writer,
    any_line,
    describe_tasks,
    find_unmetered,
    probe_environment,
    run_check_streams,
)
from fieldlift.records import Episode, EpisodeResult, SlotAudit
from fieldlift.resolve.pipeline import resolve
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner.rebuild import written_in
from fieldlift.runner.worker import Start

SEED, TASKS = 1000, 40
SLOW_TASKS = 4  # for an environment with slow steps
REPEATABLE = ["determinism", "resume"]
NO_PEEKING = "no peeking ahead"
CHANCE = 1 / 3  # of a claim being true in the noise world, on easy
PEEKING_P = 1e-6  # a p-value below this means that the notes are too accurate for chance

Streams = Mapping[StreamId, Sequence[EpisodeResult]]


class NotConforming(FieldliftError):
    pass


def check_methods(arms: str, writer: Writer | None, warn: Callable[[str], object]) -> dict[str, list[str]]:
    """Return the checks that each arm passed. Raise NotConforming at the first one that fails."""
    text, about_plugins = split_typed(arms)
    names = [parse_arm(name) for name in parse_names(text)]
    needed = (start.id.arm for start in _starts(names))
    config = _config({"arms": [*dict.fromkeys(["empty", "growing", *needed])], **about_plugins, **EASY_WORLD})
    config = config.model_copy(update={"writer_constraints": ["json"]})  # The mock writes to a schema.
    writer = writer or any_line
    for name in (name for name in names if name.kind is PLUGIN):
        (signs,) = in_child(find_unmetered, config, _starts([name]), writer, log=None)
        if signs:
            warn(
                f"{name} {', '.join(signs[:5])}. If it calls a model that way, the calls are not counted in "
                "its cost, and resuming repeats them. Use its bridge, as docs/libraries.md describes."
            )
    whole = _check_repeatable(config, names, writer)
    non_oracles = [name for name in names if name.kind.group != "oracle"]
    in_noise = _play(
        config.model_copy(update={**NOISE_WORLD, "tasks": 2 * TASKS}), _starts(non_oracles), writer, 1
    )
    passed: dict[str, list[str]] = {}
    for id in (StreamId(name, SEED) for name in names):
        passed[id.arm] = list(REPEATABLE)
        claiming = [played.episode.slot for played in in_noise.get(id, ()) if played.episode.slot.claims]
        if claiming:
            _check_no_peeking(id.arm, claiming)
            passed[id.arm].append(NO_PEEKING)
        if id.arm.has_field and not any(played.episode.retrieved for played in whole[id]):
            raise NotConforming(
                f"{id.arm} recalled nothing in {TASKS} tasks, so the check shows nothing. If it needs a "
                "model's replies, call fieldlift.check_method with a writer that gives usable ones."
            )
    return passed


def check_environment(env: str, **settings: Any) -> list[str]:
    config = _config({"env": env, **settings, "env_workers": 0})
    if config.owns_loop:
        return _check_harness(config, settings.get("tasks", SLOW_TASKS))
    (probed,) = in_child(probe_environment, config, SEED, settings.get("tasks", SLOW_TASKS), log=None)
    if probed.problem:
        raise NotConforming(probed.problem)
    config = config.model_copy(update={"tasks": probed.tasks, "env_workers": settings.get("env_workers")})
    _check_repeatable(config, [parse_arm("growing")], any_line)
    return [*REPEATABLE, NO_PEEKING]


def _check_harness(config: Config, tasks: int) -> list[str]:
    """Its episodes need not repeat, since none is played twice. Its tasks must, for resuming."""
    described = []
    for hash_seed in (1, 2):
        with patch.dict(os.environ, PYTHONHASHSEED=str(hash_seed)):
            described.append(list(in_child(describe_tasks, config, SEED, log=None)))
    for first, second in zip(*described, strict=True):
        if first != second:
            raise NotConforming(f"Not deterministic: task() gave {first!r:.300}, and then {second!r:.300}.")
    few = config.model_copy(update={"tasks": min(tasks, config.tasks)})
    _play(few, _starts([parse_arm("growing")]), any_line, 1)
    return ["tasks that repeat", "calls through the endpoint"]


def _config(given: Mapping[str, Any]) -> Config:
    asked = build_config(merge_settings({"model": LOOKUP_AGENT, "seeds": [SEED], "context": 10**6, **given}))
    (resolved,) = in_child(resolve, Resolved(asked, placeholders=True), log=None)
    return resolved.config.model_copy(update={"tasks": min(given.get("tasks", TASKS), resolved.config.tasks)})


def _check_repeatable(config: Config, arms: Sequence[Arm], writer: Writer) -> Streams:
    alone = _play(config.model_copy(update={"window": 1}), _starts(arms), writer, 1)
    two_seeds = config.model_copy(update={"seeds": (SEED + 1, SEED)})
    together = _play(two_seeds, [Start(each) for each in two_seeds.streams], writer, 2)
    for id in alone:
        _expect_same(
            alone[id],
            together[id],
            f"Not deterministic: {id.arm}, beside other streams and in another process",
            "Look for a global generator, the clock, hash(), the order of a set, or state shared between "
            "instances.",
        )
    half = config.tasks // 2
    starts = [_after(start.id, alone[start.id][:half]) for start in _starts(arms)]
    for id, resumed in _play(config, starts, writer, 1).items():
        _expect_same(
            alone[id][half:],
            resumed,
            f"{id.arm} doesn't resume: started again after task {half - 1}",
            "Look for state that replaying the earlier tasks doesn't rebuild.",
        )
    return alone


def _after(id: StreamId, done: Sequence[EpisodeResult]) -> Start:
    return Start(id, len(done), [each.episode for each in done], [written_in(each.calls) for each in done])


def _starts(arms: Sequence[Arm]) -> list[Start]:
    return [Start(StreamId(arm, SEED)) for arm in with_leaders(arms)]


def _play(config: Config, starts: Sequence[Start], writer: Writer, hash_seed: int) -> Streams:
    with patch.dict(os.environ, PYTHONHASHSEED=str(hash_seed)):
        (streams,) = in_child(run_check_streams, config, starts, writer, log=None)
    return streams


def _expect_same(
    first: Sequence[EpisodeResult], second: Sequence[EpisodeResult], what: str, advice: str
) -> None:
    for played, again in zip(first, second, strict=True):
        one, other = played.episode, again.episode
        prompts = [{c.prompt for c in each.calls.calls if c.role == "writer"} for each in (played, again)]
        if one.steps == other.steps and (changed := prompts[1] - prompts[0]):
            raise NotConforming(
                f"{what}, task {one.task} sent the writer another prompt: {min(changed)!r:.400}. {advice}"
            )
        for part in Episode.__dataclass_fields__:
            if getattr(one, part) != getattr(other, part):
                raise NotConforming(
                    f"{what}, task {one.task} had {getattr(other, part)!r:.200} as its {part}, and not "
                    f"{getattr(one, part)!r:.200}. {advice}"
                )


def _check_no_peeking(arm: str, claiming: Sequence[SlotAudit]) -> None:
    """In the noise world no past task predicts this one, so only peeking can beat chance."""
    # Claims on one task aren't independent, so each task counts once.
    true = sum(slot.true_claims / slot.claims for slot in claiming)
    if binomtest(round(true), len(claiming), CHANCE, alternative="greater").pvalue < PEEKING_P:
        raise NotConforming(
            f"{arm} peeks ahead: where answers are drawn afresh for each task, {true / len(claiming):.0%} "
            f"of what its notes claimed was true, and chance is {CHANCE:.0%}."
        )
