"""The traits world, in which no building comes twice and copying a note is no better than guessing.

Changing a constant here or in difficulty.py changes results, so raise `TraitsDelivery.version` with it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from fieldlift.deposits.synthesis import Synthesizer, body, header, synthesize
from fieldlift.envs.delivery.difficulty import FAMILIES, STAGES, Difficulty
from fieldlift.envs.delivery.environment import Delivery
from fieldlift.envs.delivery.settings import DeliverySettings
from fieldlift.envs.delivery.walk import Junction
from fieldlift.envs.delivery.world import Building, Rule, draw_mishaps, drifted
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import OwnDeposits
from fieldlift.errors import InputError
from fieldlift.records import Deposit, Experience, Key
from fieldlift.seeding import Draws

# A difficulty uses as many values of each trait as a stage has ways.
TRAITS = {
    "walls": ("brick", "stone", "glass", "timber", "steel"),
    "door": ("red", "blue", "black", "yellow", "purple"),
    "roof": ("flat", "round", "steep", "tiled", "thatched"),
    "trees": ("oak", "pine", "palm", "maple", "willow"),
    "crest": ("lion", "eagle", "horse", "wolf", "bear"),
}
LABEL = "Traits: "


def with_traits(experience: Experience, newest: Deposit | None = None) -> Deposit:
    """Write the usual deposit, with the traits that the agent saw."""
    deposit, seen = synthesize(experience), experience.observations[0].text.splitlines()
    traits = next(line for line in seen if line.startswith(LABEL))
    return replace(deposit, text=f"{header(deposit.key)} {traits} {body(deposit)}".rstrip())


def draw_trait_rules(seed: int, level: Difficulty) -> dict[tuple[str, str], Rule]:
    """For each family and stage, one trait decides the way, and each of its values has a different way."""
    draws, rules = Draws(seed, "trait rules"), {}
    for family in FAMILIES[: level.families]:
        for stage, trait in zip(STAGES, draws.shuffled(TRAITS), strict=False):
            ways = draws.shuffled(stage.ways[: level.ways])
            rules[family, stage.name] = Rule(trait, dict(zip(TRAITS[trait], ways, strict=False)))
    return rules


class TraitsDelivery(Delivery, OwnDeposits):
    """The traits are seen only on site. In a key, they would let a retriever find a note to copy."""

    instructions = (
        f"{Delivery.instructions} For each kind of building, one trait decides the way at each stage."
    )
    write_deposit: Synthesizer = staticmethod(with_traits)

    def __init__(self, seed: int, settings: DeliverySettings) -> None:
        super().__init__(seed, settings)
        level = self._level
        self.rules = draw_trait_rules(seed, level)
        self._later = drifted(self.rules, seed, level, settings.drift_share) if settings.drift else self.rules
        self.axes = {"family": FAMILIES[: level.families], "building": None}
        sites = list(product(FAMILIES[: level.families], *(each[: level.ways] for each in TRAITS.values())))
        self.size = len(sites) // 2
        # The splits take turns in one order of all possible buildings, so they share none.
        self._coming = islice(Draws(seed, "sites").sample(sites), self._held_out, None, 2)
        self._sites: list[tuple[str, ...]] = []

    @classmethod
    def profile(cls, settings: DeliverySettings) -> Profile:
        return replace(
            super().profile(settings),
            version=1,
            defaults={"k": 8, "retriever": "nearest"},
            fixed_axes=("family",),
            # An oracle's notes give the ways for a key, and these rules can't be written in that form.
            has_true_rules=False,
        )

    @classmethod
    def check_settings(cls, settings: DeliverySettings) -> None:
        if settings.bursts:
            raise InputError("No building comes twice in the traits world. Drop --bursts.")
        super().check_settings(settings)

    def task(self, index: int) -> tuple[Key, str]:
        _, key = self._job(index)
        return key, "Job: {family}, {building}.".format(**key)

    def true_rules(self, index: int = 0) -> Sequence[tuple[Key, Mapping[str, str]]]:
        return []

    def _site(self, index: int) -> tuple[str, dict[str, str]]:
        """Return the building's family and traits."""
        while len(self._sites) <= index:
            self._sites.append(next(self._coming))
        family, *values = self._sites[index]
        return family, dict(zip(TRAITS, values, strict=True))

    def _draw_job(self, index: int) -> tuple[Building, Key]:
        (family, _), number = self._site(index), 2 * index + 1 + self._held_out
        draws = Draws(self.seed, "site", number)
        building = Building(
            name=f"{family}-{number}",
            family=family,
            floors=draws.between(2, 6),
            costs=tuple(draws.between(13, 14) for _ in STAGES),
            mishaps=draw_mishaps(draws, self._level),
            exception=None,
            adversarial=draws.chance(self._level.adversarial),
        )
        return building, {"family": family, "building": f"building {number}"}

    def _rule(self, index: int, key: Key, number: int) -> str:
        return super()._rule(index, {**key, **self._site(index)[1]}, number)

    def _lay_out(self, index: int) -> list[Junction]:
        traits = ", ".join(f"{value} {trait}" for trait, value in self._site(index)[1].items())
        return [replace(j, sights=(f"{LABEL}{traits}.", *j.sights)) for j in super()._lay_out(index)]
