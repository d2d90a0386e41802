"""Few-shot examples: the planner's wins on training games that the run does not play."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from fieldlift.envs.games.alfworld.files import GameFile, contents, games_of_type, key_of
from fieldlift.envs.games.alfworld.simulator import Simulator
from fieldlift.errors import InputError

TEST_SPLITS = ("valid_unseen", "valid_seen", "train")
TRAINING_SPLITS = ("train", "valid_train")
HEADING = "Here are examples of other tasks of the same type."


def examples_by_type(folder: str, played: Collection[GameFile], count: int) -> dict[str, str]:
    given = Path(folder).expanduser().resolve()
    # A game can run code, so only the folders of the same download are used without being named.
    beside = [given.with_name(name) for name in TRAINING_SPLITS if given.name in TEST_SPLITS]
    sources = [str(path) for path in beside if path.is_dir() and path != given]
    names = {game.name for game in played}
    examples = {}
    for task_type in sorted({key_of(game)["task_type"] for game in played}):
        wins = list(islice(_wins(sources, task_type, names), count))
        if len(wins) < count:
            raise InputError(
                f"Examples need {count} games of the type {task_type!r} in a folder called train, beside the "
                "run's valid_unseen or valid_seen, as in ALFWorld's download."
            )
        examples[task_type] = "\n\n".join([HEADING, *wins])
    return examples


def _wins(folders: list[str], task_type: str, played: set[str]) -> Iterator[str]:
    for folder in folders:
        for game in games_of_type(folder, task_type):
            if game.name not in played and (win := _win(folder, game)):
                yield win


def _win(folder: str, game: GameFile) -> str | None:
    simulator = Simulator.borrow()
    try:
        state = simulator.reset(contents(folder, game), game.goal)
        lines = [game.goal, state.text]
        for command in simulator.plan():
            state = simulator.step(command)
            lines += [f"Action: {command}", f"Observation: {state.text}"]
        return "\n".join(lines) if state.won else None
    finally:
        simulator.give_back()
