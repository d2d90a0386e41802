"""What a report says about --control-share and --stop-early."""

from collections.abc import Iterator

from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.results import Results
from fieldlift.field.arms.arm import StreamId
from fieldlift.runs.manifest import Manifest


def saving_stamps(manifest: Manifest, results: Results) -> Iterator[Stamp]:
    config = manifest.config
    if sampled := next(filter(config.is_sampled, results.arms), None):
        size = len(config.tasks_of(StreamId(sampled, results.seeds[0])))
        share = f"{size:,} of each seed's {config.tasks:,} tasks"
        if any(config.layout(seed).tests != config.tasks for seed in results.seeds):
            share = f"{config.control_share:.0%} of each seed's tasks"
        yield Stamp(f"Controls play a random {share}, and are compared on those alone.", "limit")
    if has_waves(manifest, results):
        yield Stamp(
            "This run uses --stop-early, and only its own report's intervals allow for the repeated looks.",
            "limit",
        )


def saving_notes(manifest: Manifest, results: Results) -> Iterator[str]:
    if not has_waves(manifest, results):
        return
    arms_by_seeds: dict[int, list[str]] = {}
    for arm in results.arms:
        arms_by_seeds.setdefault(len(results.seeds_of(arm)), []).append(arm)
    played = "; ".join(f"{count} for {', '.join(arms)}" for count, arms in sorted(arms_by_seeds.items()))
    yield (
        f"--stop-early could look after {', '.join(map(str, results.looks))} seeds. Seeds reported: "
        f"{played}. The looks share the 5% error rate, so each interval and p-value of a difference between "
        "arms allows for stopping. A difference that stopped early tends to be somewhat overstated."
    )
    if manifest.config.profile.change is not None:
        yield "The intervals for dips, recovery and retention do not allow for repeated looks."


def has_waves(manifest: Manifest, results: Results) -> bool:
    return len(results.looks) > 1 and any(arm not in manifest.on_all_seeds for arm in results.arms)
