"""The data of the page's episode browser."""

import shlex
from collections import defaultdict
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
    linked = defaultdict[int, dict[int, set[str]]](dict)  # the arms, by seed and task
    for seed, task, named in links_in(document):
        linked[seed].setdefault(task, {arms[pair[0]]}).update(named)
    budget = Budget(BUDGET)
    tasks = 0
    for seed in results.seeds:
        of_seed = SeedTasks(folder, config, differences, seed, linked[seed])
        tasks += len(of_seed.played)
        budget.spend(seed, of_seed.by_priority(), len(arms), of_seed.read)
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


def links_in(part: object) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the seed, the task and the arms of each link to an episode in a document, or in a part of one."""
    if isinstance(part, Linked):
        for _, target in part.parts:
            section, _, query = target.partition("?")
            if section == "#episodes" and query:
                asked = parse_qs(query)
                yield int(asked["seed"][0]), int(asked["task"][0]), asked.get("arm", [])
    elif is_dataclass(part):
        yield from links_in([each for each in vars(part).values() if not isinstance(each, Mapping)])
    elif isinstance(part, Sequence) and not isinstance(part, str):
        for inner in part:
            yield from links_in(inner)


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
        "may_have_own_store": arm.own_state,
        "typed": shlex.quote(arm),
    }
