"""Household tasks, such as putting a clean plate on a counter. A seed is an order of the user's games."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from fieldlift.envs.games.alfworld.examples import examples_by_type
from fieldlift.envs.games.alfworld.files import GameFile, contents, key_of, read_games
from fieldlift.envs.games.alfworld.pruning import needed_actions
from fieldlift.envs.games.alfworld.simulator import Simulator
from fieldlift.envs.games.game import Game, GameAttempt, GameSettings, versions, without_waste
from fieldlift.envs.profile import Profile
from fieldlift.envs.settings import SplitSettings, in_split
from fieldlift.records import Key, Observation
from fieldlift.seeding import Draws, stable_seed
from fieldlift.settings import setting

USUAL_STEPS = 50
AXES = ("task_type", "object", "receptacle", "scene")


class AlfworldSettings(GameSettings, SplitSettings):
    # The games are bound by their digests, so their folder may move. A name such as 2024 arrives as a number.
    games: Annotated[str, BeforeValidator(str)] | None = setting(
        None, binding=False, names="a folder of code", min_length=1
    )


class Alfworld(Game):
    """ALFWorld: household tasks in a text game. It needs its games and the extra alfworld."""

    instructions = (
        "You are doing a household task in a text game. At each step, take one of the listed actions. You "
        "must go to a place before you can use what is there, and you can carry one object at a time."
    )
    Settings = AlfworldSettings
    independent_attempts: ClassVar[bool] = True
    slow_steps: ClassVar[bool] = True
    write_deposit = staticmethod(without_waste(needed_actions))

    def __init__(self, seed: int, settings: AlfworldSettings) -> None:
        super().__init__(seed, settings)
        self.axes = dict.fromkeys(AXES)
        self._games = Draws(seed, "order").shuffled(_in_split(settings))
        self.size = len(self._games)

    def task(self, index: int) -> tuple[Key, str]:
        return key_of(self._games[index]), self._games[index].goal

    def task_name(self, index: int) -> str:
        return self._games[index].name

    def first_observation(self, index: int) -> Observation:
        game = self._games[index]
        if game not in _first_observations:
            self.start(index).close()
        return _first_observations[game]

    def start(self, index: int) -> "AlfworldAttempt":
        return AlfworldAttempt(self.settings.games, self._games[index], self.step_limit(self.settings))

    @cached_property
    def provenance(self) -> str:
        """List the games themselves, so that one is recognised in any folder and in either wording."""
        return f"games {' '.join(sorted(self._played))}/{self.settings.split_name}"

    def overlaps_with(self, provenance: str) -> bool:
        return not self._played.isdisjoint(provenance.partition("/")[0].split())

    @cached_property
    def _played(self) -> set[str]:
        return {f"{stable_seed(game.name):016x}"[4:] for game in self._games[: self.settings.tasks_drawn]}

    @classmethod
    def profile(cls, settings: AlfworldSettings) -> Profile:
        return replace(
            super().profile(settings),
            fixed_axes=AXES,
            task_type_axis="task_type",
            seeds_share="tasks",
            react_defaults={"temperature": 0.0, "shots": 2},  # as in ReAct and ExpeL
            easier="--agent react, or a stronger --model",
            harder="a lower --env-arg max_steps, or a smaller --model",
        )

    @classmethod
    def step_limit(cls, settings: AlfworldSettings) -> int:
        return settings.max_steps or USUAL_STEPS

    @classmethod
    def check_settings(cls, settings: AlfworldSettings) -> None:
        settings.check_split("games")

    @classmethod
    def read_data(cls, settings: AlfworldSettings) -> tuple[Sequence[GameFile], list[str]]:
        return read_games(settings.games)

    @classmethod
    def worked_examples(cls, settings: AlfworldSettings, count: int) -> dict[str, str]:
        games = settings.records.of_type(GameFile) if settings.records else []
        return examples_by_type(str(settings.games), games, count)

    @classmethod
    def revision(cls, settings: AlfworldSettings) -> str:
        """The games are outside code too, so this first checks that they are the run's own."""
        for game in _in_split(settings):
            contents(settings.games, game)
        return versions("alfworld", "alfworld", "textworld")

    @classmethod
    def report_notes(cls, settings: AlfworldSettings, run: Any) -> list[str]:
        notes = [f"A seed is an order of the same {len(_in_split(settings)):,} games."]
        prompt = run.prompt
        templates = prompt.system + prompt.user + (prompt.next_user if run.chats else "")
        if run.decode == "choose" or "{actions}" in templates:
            notes.append(
                "The game lists its admissible commands at each step. Scores are not comparable with those "
                "of papers whose agents play without that list."
            )
        return notes


class AlfworldAttempt(GameAttempt[Simulator]):
    def __init__(self, folder: str | None, game: GameFile, limit: int) -> None:
        text, simulator = contents(folder, game), Simulator.borrow()
        super().__init__(simulator, simulator.reset(text, game.goal), limit)
        self._folder, self._game, self._plan = folder, game, list[str]()
        _first_observations[game] = self.state.observation

    def solution(self) -> str | None:
        """Follow the plan from the start, and plan again only after leaving it."""
        commands, plan = (
            [command for command, _ in self.played],
            self._plan or _plan(self._folder, self._game),
        )
        if plan[: len(commands)] != commands:
            self._plan = plan = commands + self.simulator.plan()
        return next(iter(plan[len(commands) :]), None)


# Opening a game takes seconds, and the checks before a run and the controls need only this.
_first_observations: dict[GameFile, Observation] = {}


@lru_cache(maxsize=4096)
def _plan(folder: str | None, game: GameFile) -> list[str]:
    attempt = AlfworldAttempt(folder, game, 1)
    plan = attempt.simulator.plan()
    attempt.close()
    return plan


def _in_split(settings: AlfworldSettings) -> list[GameFile]:
    games = settings.records.of_type(GameFile) if settings.records else []
    return [game for game in games if in_split(stable_seed(game.name), settings.held_out, settings.split)]
