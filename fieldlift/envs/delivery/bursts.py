"""Traffic in which some buildings come back in bursts, and the rest are seen once.

Each building has rules of its own, and one key. Changing a constant here changes results, so raise
`Delivery.version` with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from fieldlift.envs.delivery.difficulty import CONDITIONS, DIFFICULTIES, FAMILIES, STAGES
from fieldlift.envs.delivery.settings import DeliverySettings
from fieldlift.envs.delivery.world import Building, draw_mishaps
from fieldlift.records import Key
from fieldlift.seeding import Draws

OPEN = 8  # the number of recurring buildings at any time
BURSTS = (3, 5)  # the least and the most bursts of one building
RUN = (2, 4)  # tasks in a burst, and in the run of one-off buildings after it

# This is the only hint in a task that its building recurs.
CUE = "It is marked as a standing order."
CUE_IF_RECURRING, CUE_IF_ONE_OFF = 0.7, 0.3


@dataclass(frozen=True)
class Site:
    building: Building
    key: Key
    recurs: bool
    ways: tuple[tuple[str, str], ...]  # for each stage, before and after any drift


class Bursts:
    """Half of the families recur. At the shift one of them stops, and its buildings never return."""

    def __init__(self, seed: int, settings: DeliverySettings) -> None:
        self._seed, self._settings, self._level = seed, settings, DIFFICULTIES[settings.difficulty]
        self._held_out = int(settings.split == "held-out")
        self._draws = Draws(seed, "bursts", self._held_out)
        self._numbers = count(1 + self._held_out, 2)  # the splits share no building
        families = Draws(seed, "recurring").shuffled(FAMILIES[: self._level.families])
        self._recurring, self._one_off = families[: len(families) // 2], families[len(families) // 2 :]
        self._open: list[tuple[Site, int]] = []  # with the bursts that each has left
        self._visits: list[Site] = []
        self._coming = self._traffic()

    def site(self, index: int) -> Site:
        while len(self._visits) <= index:
            if len(self._visits) == self._settings.change:
                self._one_off.append(self._recurring.pop())
                self._open = [each for each in self._open if each[0].building.family in self._recurring]
                self._coming = self._traffic()
            self._visits.append(next(self._coming))
        return self._visits[index]

    def marked(self, index: int) -> bool:
        chance = CUE_IF_RECURRING if self.site(index).recurs else CUE_IF_ONE_OFF
        return Draws(self._seed, "cue", self._held_out, index).chance(chance)

    def _traffic(self) -> Iterator[Site]:
        draws = self._draws
        while True:
            while len(self._open) < OPEN:
                self._open.append((self._site(recurs=True), draws.between(*BURSTS)))
            site, left = self._open.pop(draws.between(0, OPEN - 1))
            if left > 1:
                self._open.append((site, left - 1))
            yield from [site] * draws.between(*RUN)
            yield from (self._site(recurs=False) for _ in range(draws.between(*RUN)))

    def _site(self, recurs: bool) -> Site:
        draws, level = self._draws, self._level
        family = draws.pick(self._recurring if recurs else self._one_off)
        building = Building(
            name=f"{family}-{next(self._numbers)}",
            family=family,
            floors=draws.between(2, 6),
            costs=tuple(draws.between(13, 14) for _ in STAGES),
            mishaps=draw_mishaps(draws, level),
            exception=None,
            adversarial=draws.chance(level.adversarial),
        )
        conditions = {axis: draws.pick(values) for axis, values in CONDITIONS.items()}
        orders = [draws.shuffled(stage.ways[: level.ways]) for stage in STAGES]
        ways = tuple((order[0], order[draws.chance(self._settings.drifting_share)]) for order in orders)
        return Site(building, {"family": building.name, **conditions}, recurs, ways)
