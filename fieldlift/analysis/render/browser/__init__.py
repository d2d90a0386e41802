"""The data of the page's episode browser."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any
from urllib.parse import parse_qs

from fieldlift.analysis.document import Document, Linked
from fieldlift.analysis.render.browser.budget import Budget, Bundle
from fieldlift.analysis.render.browser.differences import Differences
from fieldlift.analysis.render.browser.seed import SeedTasks
from fieldlift.analysis.stats.results import Results
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.runs.folder import RunFolder

BUDGET = 10_000_000  # in compressed bytes; base 64 adds a third


@dataclass(frozen=True)
class Browser:
    about: dict[str, Any]  # It describes the whole run, whatever the page leaves out.
    bundles: list[Bundle]


def browser_of(folder: RunFolder, results: Results, document: Document, baseline: str = BASELINE) -> Browser:
    config = folder.manifest().config
    arms = list(results.arms)
    pair = _first_pair(arms, baseline)
    differences = Differences(results, baseline=arms[pair[0]])
    linked = set(linked_tasks(document))
    budget = Budget(BUDGET)
    tasks = 0
    for seed in results.seeds:
        of_seed = SeedTasks(folder, config, differences, seed)
        tasks += len(of_seed.played)
        order = of_seed.by_priority({task for each, task in linked if each == seed})
        budget.spend(seed, order, len(arms), of_seed.read)
    about = {
        "arms": [_about(arm) for arm in arms],
        "pair": pair,
        "seeds": len(results.seeds),
        "tasks": tasks,
        "phased": config.has_phases,
        "metric": results.metric,
        "totals": differences.totals(),
    }
    return Browser(about, budget.bundles)


def linked_tasks(part: object) -> Iterator[tuple[int, int]]:
    """Yield the seed and the task of each episode that a document, or a part of one, links to."""
    if isinstance(part, Linked):
        for _, target in part.parts:
            section, _, query = target.partition("?")
            if section == "#episodes" and query:
                asked = parse_qs(query)
                yield int(asked["seed"][0]), int(asked["task"][0])
    elif is_dataclass(part):
        yield from linked_tasks([each for each in vars(part).values() if not isinstance(each, Mapping)])
    elif isinstance(part, Sequence) and not isinstance(part, str):
        for inner in part:
            yield from linked_tasks(inner)


def _first_pair(arms: list[Arm], baseline: str) -> list[int]:
    """Return the places of the baseline and the first memory, or of the arms that come closest to them."""
    left = next((arm for arm in arms if arm == baseline), arms[0])
    others = [arm for arm in arms if arm != left]
    right = next((arm for arm in others if arm.has_field), others[0] if others else left)
    return [arms.index(left), arms.index(right)]


def _about(arm: Arm) -> dict[str, str | bool]:
    return {
        "name": str(arm),
        "label": str(arm.label),
        "meaning": arm.meaning,
        "source": str(arm.source or arm),
        "reads": arm != BASELINE,
        "learns": arm.learns,
        "typed": shlex.quote(arm),
    }
