"""The agent finds objects lying around a house, and puts each where it usually belongs."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

from fieldlift.envs.games.game import Game, GameAttempt, GameSettings, State, versions, without_waste
from fieldlift.envs.games.twc.commands import after, room_in
from fieldlift.envs.games.twc.expert import next_action
from fieldlift.envs.games.twc.jvm import NoSuchGame, Shape, Simulator
from fieldlift.envs.games.twc.pruning import needed_actions
from fieldlift.envs.profile import Profile
from fieldlift.errors import FieldliftError, InputError
from fieldlift.records import Key, Observation
from fieldlift.seeding import stable_seed
from fieldlift.settings import setting

FOLDS = {"main": "train", "held-out": "test"}
STEPS_EACH = 10  # for each object, and for each room after the first
DRAWS = 100
AXES = ("room", "objects")


class TwcSettings(GameSettings):
    rooms: int = setting(1, ge=1, le=3)
    objects: int = setting(2, ge=1, le=4)
    doors: bool = setting(False)


class Twc(Game):
    """TextWorld Commonsense: tidy a house in a text game. It needs Java and the extra twc."""

    instructions = "You are tidying a house in a text game. At each step, take one of the listed actions."
    Settings = TwcSettings
    independent_attempts: ClassVar[bool] = True
    write_deposit = staticmethod(without_waste(needed_actions))

    def __init__(self, seed: int, settings: TwcSettings) -> None:
        super().__init__(seed, settings)
        self.axes = dict.fromkeys(AXES)
        self._shape = Shape(settings.rooms, settings.objects, settings.doors)
        self._fold = FOLDS[settings.split]

    def task(self, index: int) -> tuple[Key, str]:
        """The key holds only what the agent can see at the start."""
        _, goal, first = _draw(self._shape, self._fold, self.seed, index)
        in_sight = sorted(filter(None, (after("take", action) for action in first.actions)))
        return {"room": room_in(first.text) or "house", "objects": ", ".join(in_sight) or "nothing"}, goal

    def task_name(self, index: int) -> str:
        """Return the fold and the seed with which the package itself plays this game."""
        return f"{self._fold}-{_draw(self._shape, self._fold, self.seed, index)[0]}"

    def first_observation(self, index: int) -> Observation:
        return _draw(self._shape, self._fold, self.seed, index)[2].observation

    def start(self, index: int) -> "TwcAttempt":
        number = _draw(self._shape, self._fold, self.seed, index)[0]
        simulator = Simulator.borrow(self._shape)
        return TwcAttempt(simulator, simulator.reset(number, self._fold), self.step_limit(self.settings))

    @classmethod
    def profile(cls, settings: TwcSettings) -> Profile:
        return replace(
            super().profile(settings),
            fixed_axes=AXES,
            seeds_share="world",
            easier="--env-arg objects=1, a higher --env-arg max_steps, or a stronger --model",
            harder="--env-arg objects=4 --env-arg rooms=3, a lower --env-arg max_steps, or a smaller --model",
        )

    @classmethod
    def step_limit(cls, settings: TwcSettings) -> int:
        return settings.max_steps or STEPS_EACH * (settings.objects + settings.rooms - 1)

    @classmethod
    def check_settings(cls, settings: TwcSettings) -> None:
        if settings.doors and settings.rooms == 1:
            raise InputError("doors needs a second room. Add --env-arg rooms=2, or drop it.")

    @classmethod
    def revision(cls, settings: TwcSettings) -> str:
        return versions("twc", "textworld-express")


class TwcAttempt(GameAttempt[Simulator]):
    def solution(self) -> str:
        return next_action(self.first.text, self.played, self.state.actions)


@lru_cache(maxsize=1024)
def _draw(shape: Shape, fold: str, seed: int, index: int) -> tuple[int, str, State]:
    """Return a task's game number, goal and first state. Each seed draws its own games."""
    simulator = Simulator.borrow(shape)
    for draw in range(DRAWS):
        number = stable_seed(seed, "twc", fold, index, draw) % 2**31
        with suppress(NoSuchGame):
            first, goal = simulator.reset(number, fold), simulator.goal
            simulator.give_back()
            return number, goal, first
    raise FieldliftError(f"TextWorldExpress made no game with {shape.parameters} in {DRAWS} tries.")
