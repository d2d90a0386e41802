"""Where only some tasks come back: how well each storage gate keeps useful deposits within a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.lift import Mean
from fieldlift.analysis.wording import number
from fieldlift.deposits.gate import Gate, passes
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.storage_gates import kind_of
from fieldlift.records import Deposit, Episode
from fieldlift.runs.starting_fields import starting_field

TASKS_AFTER_SHIFT = 50


@dataclass(frozen=True)
class RetentionCounts:
    """A fact is a recurring building's route. It is needed from its first visit until its last."""

    held: int  # pairs of a fact and a task in which the fact was needed and was in the field
    needed: int
    decisions: Counter[tuple[bool, bool]]  # episodes that passed the deposit gate, by (recurs, stored)
    after_shift: Counter[bool]  # the same for the shifted family just after the shift, by whether stored


class Budgets(Section[list[Row]]):
    name = "budgets"
    title = "Storage budgets"
    caption = (
        "Retention is the share of the time that a fact still needed was in the field, as a mean over "
        "seeds with its 95% interval. False stores are the share of deposits from one-off buildings "
        f"that were stored, overall and for the shifted family in the {TASKS_AFTER_SHIFT} tasks after "
        "the shift."
    )

    def compute(self) -> list[Row]:
        if not self.config.profile.recurring_axis:
            return []
        arms = [arm for arm in self.results.arms if "store" in arm.kind.parameters]
        counts = {
            a: {seed: self._count(StreamId(a, seed)) for seed in self.results.seeds_of(a)} for a in arms
        }
        retention = {
            arm: {seed: Fraction(c.held, c.needed) for seed, c in counts[arm].items() if c.needed}
            for arm in arms
        }
        storing_all = {self._without_gate(arm): arm for arm in arms if "store" not in arm.parameters}
        rows = []
        for arm in arms:
            ungated = storing_all.get(self._without_gate(arm), arm)
            gains = [
                retention[arm][s] - retention[ungated][s] for s in retention[arm] if s in retention[ungated]
            ]
            # The gate's decisions are pooled over seeds.
            made = sum((seed.decisions for seed in counts[arm].values()), Counter[tuple[bool, bool]]())
            after = sum((seed.after_shift for seed in counts[arm].values()), Counter[bool]())
            correct, false, missed = made[True, True], made[False, True], made[True, False]
            row = {
                "arm": arm,
                "budget": self.config.budget_of(arm),
                "store": arm.parameters.get("store", "all"),
                "retention": Mean.of([*retention[arm].values()], lowest_pp=0) if retention[arm] else None,
                "over_store_all": Mean.of(gains) if gains and ungated != arm else None,
                "f1": _share(2 * correct, 2 * correct + false + missed),
                "false_stores": _share(false, false + made[False, False]),
                "false_stores_after_shift": _share(after[True], after.total()),
                "offered_after_shift": after.total(),
                "success": success_rate(self.results[arm].success),
            }
            rows.append(row)
        return sorted(rows, key=lambda row: (row["budget"] is None, row["budget"] or 0))

    def _count(self, id: StreamId) -> RetentionCounts:
        episodes = list(self.run.folder.episodes(id))[: self.results.tasks]
        start = starting_field(id, self.run.fields)
        profile = self.config.profile
        assert profile.recurring_axis
        gate = self.config.gate_of(id.arm)
        return count_retention(episodes, start, gate, profile.change or 0, profile.recurring_axis)

    def _without_gate(self, arm: Arm) -> Arm:
        rest = {name: value for name, value in arm.parameters.items() if name != "store"}
        return arm.with_parameters(rest | {"budget": self.config.budget_of(arm)})

    def cells(self, row: Row) -> dict[str, str]:
        after_shift = number(row["false_stores_after_shift"], ".0%")
        return {
            "arm": row["arm"].label,
            "budget": str(row["budget"] or "none"),
            "retention": _as_share(row["retention"], ".3f"),
            "minus storing all": _as_share(row["over_store_all"], "+.3f") if row["over_store_all"] else "",
            "F1 of the gate": number(row["f1"], ".2f"),
            "false stores": number(row["false_stores"], ".0%"),
            "after the shift": f"{after_shift} of {row['offered_after_shift']:,}",
            self.metric: f"{row['success']:.1%}",
        }


def count_retention(
    episodes: Sequence[Episode], start: Sequence[Deposit], gate: Gate, shift: int, axis: str
) -> RetentionCounts:
    last = {episode.key[axis]: episode.task for episode in episodes if episode.recurs}
    once_recurring = {kind_of(episode.key[axis]) for episode in episodes[:shift] if episode.recurs}
    buildings = {deposit.id: deposit.key[axis] for deposit in start}
    in_field, wanted = Counter(buildings.values()), set[str]()
    held = needed = 0
    decisions, after_shift = Counter[tuple[bool, bool]](), Counter[bool]()
    for episode in episodes:
        needed += len(wanted)
        held += sum(in_field[building] > 0 for building in wanted)
        if episode.recurs:
            wanted = {b for b in (*wanted, episode.key[axis]) if last[b] > episode.task}
        for event in episode.memory_events:
            if event.op == "add":
                buildings[event.id] = event.key[axis]
                in_field[buildings[event.id]] += 1
            elif event.op == "retire":
                in_field[buildings.pop(event.id)] -= 1
        if not episode.fault and passes(episode.outcome, gate):
            stored = any(event.op == "add" for event in episode.memory_events)
            decisions[bool(episode.recurs), stored] += 1
            shifted = not episode.recurs and kind_of(episode.key[axis]) in once_recurring
            after_shift[stored] += shifted and episode.task < shift + TASKS_AFTER_SHIFT
    return RetentionCounts(held, needed, decisions, after_shift)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _as_share(mean: Mean | None, form: str) -> str:
    if mean is None:
        return "n/a"
    interval = f" ({' to '.join(format(end / 100, form) for end in mean.ci_pp)})" if mean.ci_pp else ""
    return format(mean.mean_pp / 100, form) + interval
