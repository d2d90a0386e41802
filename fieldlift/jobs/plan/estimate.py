"""One run's plan: its figures, their ranges, and what they assume."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldlift.config.config import Config
from fieldlift.envs.guarded import first_openings
from fieldlift.field import BASELINE
from fieldlift.jobs.plan import power
from fieldlift.jobs.plan import rehearsal as r
from fieldlift.jobs.plan.known import EarlierRun, Known, most_telling
from fieldlift.jobs.plan.stand_in import Behaviour, solution, thought_tokens
from fieldlift.models.scripted import WordTokenizer
from fieldlift.resolve.local_model import shape_of
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner.agent.replies import ANSWER
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.starting_fields import Fields

# Guesses at the tokens in a reply: a worked answer, an action after some reasoning, and a memory.
ANSWER_TOKENS, REASONED_TOKENS, MEMORY_TOKENS = 200, 40, 80
UNLIMITED = 10**9
# Guesses at the share of tasks that a model solves. One with few parameters does little better than chance.
SOLVED, SOLVED_IF_TINY, TINY = 0.5, 0.03, 5e8
RARELY = 0.2  # A model that wins this often has both long games and a full memory.
UNITS, RANGE_SHARE = 6_000, 0.12  # the work in the main rehearsal, and the share of that in each other one
REPORT_BYTES = 1_500_000
FROM_LOGS = "The harness's calls and tokens are scaled from the logs of {}."
NEEDS_LOGS = (
    "Only the harness knows what it will ask. To estimate calls, tokens, time and cost, run these arms on a "
    "few tasks with this model, and give that folder as --like."
)
MILLION, HOUR = 10**6, 3600


@dataclass(frozen=True)
class Shared:
    """What is common to the runs of one plan."""

    given: Known
    earlier: Sequence[EarlierRun]
    comparisons: int = 1  # that the report corrects for
    effort: float = 1.0  # A large study rehearses less of each run.


def estimate(resolved: Resolved, fields: Fields, shared: Shared) -> dict[str, Any]:
    config = resolved.config
    earlier = most_telling(shared.earlier, config)
    known = shared.given.over(earlier.known) if earlier else shared.given
    others: list[r.Rehearsal] = []
    if config.owns_loop:  # A plan never runs a harness, which may act on the world or cost money.
        main = r.as_logged(config, RunFolder(earlier.path)) if earlier else None
        about_the_model = [FROM_LOGS.format(earlier.path) if earlier and main else NEEDS_LOGS]
    else:
        behaviour, main, others = _rehearsals(resolved, fields, known, UNITS * shared.effort)
        about_the_model = list(_about_the_model(config, behaviour, known, shared.given, earlier))
        about_the_model += _about_the_roles(main)
    usual, low, high = _usual_low_and_high(resolved, known, main, others)
    design = power.design_of(config)
    lift, least, most = (
        power.detectable_lift(design, noise, shared.comparisons) if comparisons_in(config) else None
        for noise in (power.USUAL, power.QUIET, power.NOISY)
    )
    controls = max(Counter(arm.source for arm in config.arms if arm.source).values(), default=0)
    gap = (
        power.detectable_lift(design.sampled(config.control_share), power.USUAL, controls)
        if controls
        else None
    )
    return {
        "model": config.full_name,
        "env": config.env,
        "seeds": len(config.seeds),
        "tasks": config.tasks,
        **usual,
        **{f"{name}_range": None if usual[name] is None else [low[name], high[name]] for name in usual},
        "detectable_lift_pp": lift,
        "detectable_lift_pp_range": None if lift is None else [least, most or 100.0],
        "detectable_control_gap_pp": gap,
        "arms": [
            {"arm": str(arm), "calls": round(each.usual[r.CALLS]), "tokens": round(each.usual[r.TOKENS])}
            for arm, each in (main.arms.items() if main else ())
        ],
        "rehearsed_tasks": main.tasks if main and not config.owns_loop else 0,
        "like": earlier and str(earlier.path),
        "assumptions": [
            *about_the_model,
            *_about_time_and_cost(config, known, shared.given, earlier),
            *_about_the_lift(config, design, shared.comparisons, lift),
            *_about_the_controls(config, gap),
            *resolved.notes,
        ],
        "warnings": list(_warnings(config, main, known)) if main else [],
    }


def _usual_low_and_high(
    resolved: Resolved, known: Known, main: r.Rehearsal | None, others: Sequence[r.Rehearsal]
) -> list[dict[str, float | None]]:
    if main is None:
        return [dict.fromkeys(_figures(np.zeros(r.ROLE_TOKENS + 1), known, 0))] * 3
    usages = [
        main.total("usual"),
        np.min([each.total("low") for each in (main, *others)], axis=0),
        np.max([each.total("high") for each in (main, *others)], axis=0),
    ]
    return [_figures(usage, known, _other_bytes(resolved, main)) for usage in usages]


def comparisons_in(config: Config) -> int:
    return sum(arm != BASELINE and not arm.source for arm in config.arms) if BASELINE in config.arms else 0


def _rehearsals(
    resolved: Resolved, fields: Fields, known: Known, units: float
) -> tuple[Behaviour, r.Rehearsal, list[r.Rehearsal]]:
    """Return the expected behaviour and its rehearsal, and the rehearsals of extreme behaviours."""
    config = resolved.config
    generates = config.decode == "generate" and not config.scripted
    writer = config.writer or config
    longest = UNLIMITED * generates, UNLIMITED * (config.writes and not writer.scripted)
    if config.scripted:
        extremes = [Behaviour(0, 0, 0), Behaviour(0, *longest)] if any(longest) else []
    else:
        # Success shortens a game, but it also fills the memory, and so lengthens the prompts.
        extremes = [Behaviour(0, 0, 0), Behaviour(1, 0, 0), Behaviour(1, *longest)]
        extremes += [Behaviour(solved, *longest, hopeless=True) for solved in (0, RARELY)]
    others = [r.rehearse(resolved, fields, each, units * RANGE_SHARE) for each in dict.fromkeys(extremes)]

    solved = SOLVED_IF_TINY if _is_tiny(resolved) else SOLVED
    if known.success is not None and not config.scripted:
        chance = others[0].success
        solved = max(0, known.success - chance) / (1 - chance) if chance < 1 else 0
    reply = _usual_reply(config) if known.reply_tokens is None else round(known.reply_tokens)
    limit = max(map(config.writer_tokens_of, config.arms))
    memory = MEMORY_TOKENS + thought_tokens(limit) * writer.thinking
    memory = memory if known.writer_reply_tokens is None else round(known.writer_reply_tokens)
    behaviour = Behaviour(solved, min(reply, config.max_new_tokens), min(memory, limit))
    return behaviour, r.rehearse(resolved, fields, behaviour, units), others


def _is_tiny(resolved: Resolved) -> bool:
    if resolved.config.served or isinstance(resolved.tokenizer, WordTokenizer):
        return False  # Its size is unknown.
    return 0 < shape_of(resolved.config).parameters < TINY


def _usual_reply(config: Config) -> int:
    _, first = next(first_openings(config.environment(config.seeds[0])))
    if config.thinking:
        return thought_tokens(config.max_new_tokens)
    if not first.actions and first.stage == ANSWER:
        return ANSWER_TOKENS
    return REASONED_TOKENS if config.chats or not first.actions else 0


def _other_bytes(resolved: Resolved, main: r.Rehearsal) -> float:
    """Return the size of the report, the copy of the user's data, and the scripted look-up's logs."""
    config = resolved.config
    sources = {arm.source for arm in config.arms if arm.source and not config.calls_writer(arm.source)}
    looked_up = {BASELINE, *sources} if sources and not resolved.open_ended else set()
    logs = sum(each.usual[r.BYTES] for arm, each in main.arms.items() if arm in looked_up)
    return float(REPORT_BYTES + logs + (len(config.records.raw) if config.records else 0))


def _figures(usage: r.Usage, known: Known, other_bytes: float) -> dict[str, float | None]:
    seconds = float(usage[r.TOKENS] / known.tokens_per_second) if known.tokens_per_second else None
    costs = []
    if known.input_price is not None and known.output_price is not None:
        tokens = usage[r.SENT_PROMPT] * known.input_price + usage[r.SENT_GENERATED] * known.output_price
        costs.append(float(tokens) / MILLION)
    if known.hourly_price is not None:
        costs.append(np.nan if seconds is None else seconds / HOUR * known.hourly_price)
    return {
        "calls": round(usage[r.CALLS]),
        "writer_calls": round(usage[r.WRITER_CALLS]),
        "tokens": round(usage[r.TOKENS]),
        "generated_tokens": round(usage[r.GENERATED]),
        "role_calls": round(usage[r.ROLE_CALLS]),
        "role_tokens": round(usage[r.ROLE_TOKENS]),
        "disk_bytes": round(usage[r.BYTES] + other_bytes),
        "seconds": seconds,
        "cost": sum(costs) if costs and not np.isnan(costs).any() else None,
    }


def _source(name: str, known: Known, given: Known, earlier: EarlierRun | None) -> str:
    if getattr(known, name) is None:
        return "a guess"
    return f"as in {earlier.path}" if earlier and getattr(given, name) is None else "as given"


def _about_the_model(
    config: Config, behaviour: Behaviour, known: Known, given: Known, earlier: EarlierRun | None
) -> Iterator[str]:
    def source(name: str) -> str:
        return _source(name, known, given, earlier)

    if config.scripted:
        yield f"{config.model} is not a language model, so it played the rehearsal itself."
    elif not solution(config, config.seeds[0], 0):
        yield "The environment gives no solutions, so the model is taken to act at random."
    elif known.success is None:
        yield (
            f"The model solves {behaviour.solved:.0%} of the tasks, and acts at random on the others (a "
            "guess; --success or --like replaces it)."
        )
    else:
        yield f"The model succeeds on {known.success:.0%} of the tasks ({source('success')})."
    if config.decode == "generate" and not config.scripted:
        length = f"{behaviour.reply_tokens:,} tokens" if behaviour.reply_tokens else "only its action"
        yield f"A reply holds {length} ({source('reply_tokens')}). Its limit is {config.max_new_tokens:,}."
    if config.writes and not (config.writer or config).scripted:
        yield (
            f"A memory-writing reply has the form asked for, and about {behaviour.writer_tokens:,} tokens "
            f"({source('writer_reply_tokens')})."
        )
    if any(map(config.is_semantic, config.arms)):
        yield "Notes are retrieved by their words, in place of the semantic retriever, which needs weights."
    if not config.scripted:
        yield (
            "The ranges run from a model that always fails to one that always succeeds, and from the "
            "shortest replies to the longest."
        )
    yield (
        "Calls and tokens are counted as the report counts them: for every arm, with memory writing, and "
        "including requests that the cache answers. Disk leaves out the model's weights."
    )


def _about_the_roles(main: r.Rehearsal) -> Iterator[str]:
    if main.total("usual")[r.ROLE_CALLS]:
        yield (
            "A simulated user's or a judge's calls and tokens are counted apart. They are in the cost of "
            "tokens, but not in the time. Their replies were placeholders, so a real conversation may have "
            "more turns or fewer. A scripted agent's run for comparison asks them too."
        )


def _about_time_and_cost(
    config: Config, known: Known, given: Known, earlier: EarlierRun | None
) -> Iterator[str]:
    if speed := known.tokens_per_second:
        yield (
            f"One worker gets through {speed:,.0f} tokens a second "
            f"({_source('tokens_per_second', known, given, earlier)}). The time leaves out loading the "
            "model, checking parity and writing the report."
        )
    if known.input_price is not None:
        models = " of every model" if config.separate_models else ""
        yield (
            f"A million tokens{models} cost {known.input_price:g} to read and {known.output_price:g} to "
            "generate. A request that several arms share is paid for once. Retries and a provider's "
            "discounts are left out."
        )
    if known.hourly_price is not None and speed:
        yield f"An hour costs {known.hourly_price:g}."


def _about_the_lift(
    config: Config, design: power.Design, comparisons: int, lift: float | None
) -> Iterator[str]:
    if not comparisons_in(config):
        yield f"There is no lift to detect without the arm {BASELINE} and another."
        return
    if lift is None:
        lacking = "days of trades" if design.blocks is not None else "seeds or tasks"
        yield f"No lift can be detected with so few {lacking}."
        return
    usual, quiet, noisy = power.USUAL, power.QUIET, power.NOISY
    level = f", divided among {comparisons} comparisons" if comparisons > 1 else ""
    seeds = f"the true lift varies between seeds by {100 * usual.between_seeds:g} points"
    yield (
        f"The detectable lift has 80% power at the 5% level{level}. It assumes the noise of two arms that "
        f"disagree on {usual.discordant:.0%} of the tasks ({quiet.discordant:.0%} to {noisy.discordant:.0%} "
        f"for the range), and that {seeds if design.blocks is None else 'trades are independent'}."
    )
    if design.meetings > 1.05:
        yield (
            f"The seeds share {design.distinct:,} tasks, and {usual.persistent:.0%} of a task's variance is "
            "taken to be the same on every seed. More tasks then help more than more seeds."
        )


def _about_the_controls(config: Config, gap: float | None) -> Iterator[str]:
    if gap is not None:
        share = f", which play {100 * config.control_share:g}% of the tasks" * (config.control_share < 1)
        yield f"Against one of its controls{share}, an arm's detectable lead is about {gap:.1f} points."
    if config.stop_early:
        yield (
            "--stop-early may play fewer seeds, so calls, tokens, disk, time and cost are for the most that "
            "it can play. The detectable lift allows for its repeated looks."
        )


def _warnings(config: Config, main: r.Rehearsal, known: Known) -> Iterator[str]:
    if main.longest_prompt > config.context:
        yield (
            f"A prompt and its reply took {main.longest_prompt:,} tokens, but the context holds "
            f"{config.context:,}. Such a task is left out, and many would stop the run. Raise --context."
        )
    if main.unusable and not (config.writer or config).scripted:
        yield (
            f"{', '.join(main.unusable)} could read few of the stand-in's memories, so real slots may be "
            "larger than these figures allow for."
        )
    if known.hourly_price is not None and not known.tokens_per_second:
        yield "--hourly-price gives no cost without a speed. Add --tokens-per-second or --like."
