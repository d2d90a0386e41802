"""Apply the rule of --stop-early to the waves that a run has logged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fieldlift.analysis.loading.run_logs import RunLogs
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.stats.stopping import Reach, follow_waves, needing
from fieldlift.field.arms.arm import Arm, with_leaders
from fieldlift.runs.folder import RunFolder


def next_wave(folder: RunFolder) -> Reach | None:
    """Return how many seeds each arm must have played at the next look, if there is one."""
    logs = RunLogs(folder)
    return _follow(logs, logs.config.arms)[1]


def finished_waves(logs: RunLogs) -> Results | None:
    """Return the results at the last finished look, once every arm that the run began with has had one."""
    first = logs.looks[0]
    arms = [arm for arm in logs.config.arms if _finished(logs, dict.fromkeys(with_leaders([arm]), first))]
    if not arms or not {*logs.manifest.planned_arms} <= {*arms}:
        return None
    results, waiting = _follow(logs, arms)
    return results and replace(_with_spare_seeds(logs, results), stopped=not waiting)


def _follow(logs: RunLogs, arms: Sequence[Arm]) -> tuple[Results | None, Reach | None]:
    return follow_waves(arms, logs.looks, partial(_results_at, logs), logs.manifest.on_all_seeds)


def _with_spare_seeds(logs: RunLogs, results: Results) -> Results:
    """An arm may have finished more waves than the rule has reached, as after --redo. They count too."""
    arms = list(results.arms)
    reach = {
        arm: max(size for size in logs.looks if _finished(logs, needing([arm], size, arms))) for arm in arms
    }
    spare = any(size > len(results.seeds_of(arm)) for arm, size in reach.items())
    return (spare and _results_at(logs, reach)) or results


def _results_at(logs: RunLogs, reach: Reach) -> Results | None:
    seeds = {arm: logs.config.seeds[:count] for arm, count in reach.items()}
    return logs.results(seeds, logs.config.tasks) if _finished(logs, reach) else None


def _finished(logs: RunLogs, reach: Reach) -> bool:
    config = logs.config
    return all(logs.done[arm, seed] >= config.tasks for arm in reach for seed in config.seeds[: reach[arm]])
