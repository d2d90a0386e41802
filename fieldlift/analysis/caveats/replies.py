"""Stamps and notes on replies that gave no answer, and on settings that a server did not apply."""

from collections.abc import Iterable, Iterator, Mapping

from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.lost_replies import Bounds, bounds, lost_tasks
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import interval_text, metric_label, points
from fieldlift.field.arms.arm import Arm
from fieldlift.models.server.client import describe_dropped
from fieldlift.runs.manifest import Manifest

# By the names of their counts in ArmResults.
WITHHELD = {"filtered": "withheld by the provider's content filter", "refused": "withheld as refusals"}
CAUSES = WITHHELD | {
    "cut_off": "cut off at the token limit",
    "unparseable": "unparseable",
    "timed_out": "not marked within the scorer's time limit",
    "near_miss": "marked wrong but holding the right answer in another form",
}
MATERIAL_WRITER_SHARE = 0.05  # A missing memory affects later tasks, so it has no bound in points.
MAX_NAMED = 3  # comparisons or arms in a stamp
LOST = "Lost replies could have changed this result materially"


def cut_off_stamps(results: Results) -> Iterator[Stamp]:
    """This is only a limit, since `reply_stamps` raises an alarm if those replies could move a result."""
    counts = {name: arm.total("cut_off") for name, arm in results.arms.items()}
    if total := sum(counts.values()):
        by_arm = ", ".join(f"{count:,} in {arm.label}" for arm, count in counts.items() if count)
        text = (
            f"Replies that --max-new-tokens cut off count as invalid steps, and may bias the lift: {by_arm}."
        )
        brief = f"Replies that reached the token limit ({total:,} in all) count as invalid steps."
        yield Stamp(text, "limit", brief)


def reply_stamps(results: Results) -> Iterator[Stamp]:
    if material := [each for each in bounds(results) if each.material]:
        compared = {arm for each in material for arm in (each.arm, each.other)}
        arms = [arm for arm, measured in results.arms.items() if arm in compared and lost_tasks(measured)]
        ranges = some_of((_describe(each, results) for each in material), "; ")
        causes = list_causes(results, arms)
        text = f"{LOST}: {causes}. If the tasks that were lost with them had succeeded, {ranges}."
        yield Stamp(text, "alarm" if any(map(_is_alarming, material)) else "limit", brief=f"{LOST}.")
    for name in results.arms:
        counts = {cause: results.total(name, f"writer_{cause}") for cause in WITHHELD}
        calls = results.total(name, "writer_calls")
        if calls and sum(counts.values()) >= MATERIAL_WRITER_SHARE * calls:
            causes = " and ".join(f"{count:,} {WITHHELD[cause]}" for cause, count in counts.items() if count)
            incomplete = f"The memory of {name.label} is incomplete"
            yield Stamp(f"{incomplete}: of its writer's {calls:,} replies, {causes}.", brief=f"{incomplete}.")


def _is_alarming(found: Bounds) -> bool:
    """Whether lost replies could account for half of a memory's difference from another arm."""
    shift = max(abs(end - found.mean_pp) for end in found.range_pp)
    return found.arm.source is None and shift >= abs(found.mean_pp) / 2


def list_causes(results: Results, arms: Iterable[Arm]) -> str:
    """Return text such as `7 unparseable (5 in empty, 2 in growing)`, for each cause that occurred."""
    measured, parts = {arm: results[arm] for arm in arms}, []
    for cause, words in CAUSES.items():
        counts = {arm: int(getattr(each, cause).sum()) for arm, each in measured.items()}
        if total := sum(counts.values()):
            parts.append(f"{total:,} {words} ({_by_arm(counts)})")
    return "; ".join(parts)


def reply_notes(manifest: Manifest, results: Results) -> Iterator[str]:
    config = manifest.config
    yield from describe_dropped(config, "The server")
    for role, model in config.separate_models.items():
        yield from describe_dropped(model, f"The {role}'s server")
    if any((long := {name: int(arm.over_limit.sum()) for name, arm in results.arms.items()}).values()):
        yield f"The server did not keep to the token limit. Longer replies were used whole: {_by_arm(long)}."


def _describe(found: Bounds, results: Results) -> str:
    labels = results.labels
    arm = labels[found.arm]
    if found.other is None:
        metric = metric_label(results.metric)
        return f"the {metric} of {arm} could be {found.range_pp[1]:.1f}%, not {found.mean_pp:.1f}%"
    where = f"{interval_text(found.range_pp)} points"
    return f"{arm} minus {labels[found.other]} ({points(found.mean_pp)}) could be anywhere from {where}"


def _by_arm(counts: Mapping[Arm, int]) -> str:
    most_first = sorted(counts.items(), key=lambda item: -item[1])
    return some_of((f"{count:,} in {arm.label}" for arm, count in most_first if count), ", ")


def some_of(texts: Iterable[str], separator: str) -> str:
    texts = list(texts)
    more = ["and others in the full report"] if len(texts) > MAX_NAMED else []
    return separator.join([*texts[:MAX_NAMED], *more])
