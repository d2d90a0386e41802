"""Find the user's games. A game file can run code, so a run plays only the files whose digests it holds."""

import glob
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fieldlift.data.tables.cells import Assumption
from fieldlift.errors import InputError
from fieldlift.records import Key
from fieldlift.seeding import stable_seed
from fieldlift.textfile import read_bytes

FILE = "game.tw-pddl"
MAX_BYTES = 10_000_000
# The names that papers give the task types.
TASK_TYPES = {
    "pick_and_place_simple": "pick",
    "look_at_obj_in_light": "look",
    "pick_clean_then_place_in_recep": "clean",
    "pick_heat_then_place_in_recep": "heat",
    "pick_cool_then_place_in_recep": "cool",
    "pick_two_obj_and_place": "pick two",
}
NAME = re.compile(r"(\w+)-(\w+)-\w+-(\w+)-(\d+)/[^/]+")
GOAL = re.compile(r'Your task is to: [^"\\]+')


@dataclass(frozen=True)
class GameFile:
    """One of a user's ALFWorld games. Its name is that of the two folders above the file."""

    name: str
    digest: str
    goal: str


def key_of(game: GameFile) -> Key:
    match = NAME.fullmatch(game.name)
    if not (match and match[1] in TASK_TYPES):
        raise InputError(
            f"{game.name}/{FILE} is not in a folder that names its task. Keep the layout of ALFWorld's "
            f"download, as in pick_and_place_simple-Pencil-None-Shelf-308/trial_T2019/{FILE}."
        )
    return {
        "task_type": TASK_TYPES[match[1]],
        "object": match[2].lower(),
        "receptacle": match[3].lower(),
        "scene": f"scene {match[4]}",
    }


def read_games(folder: str | None) -> tuple[tuple[GameFile, ...], list[str]]:
    """Return the games in order of their names, which don't depend on where the folder is."""
    games, unplayable, copies = list[GameFile](), 0, 0
    for name, (path, *others) in sorted(_paths(folder).items()):
        text = read_bytes(path, MAX_BYTES)
        if different := [other for other in others if read_bytes(other, MAX_BYTES) != text]:
            raise InputError(f"{path} and {different[0]} are two versions of one game. Keep only one.")
        copies += len(others)
        if not (game := _playable(name, path, text)):
            unplayable += 1
            continue
        games.append(game)
        key_of(game)
    if not games:
        raise InputError(f"ALFWorld marks every game under {folder} as unsolvable or unsupported.")
    counts = {"that ALFWorld marks as unsolvable or unsupported": unplayable, "that repeat another": copies}
    notes: list[str] = [
        Assumption(f"Game files {why} were left out: {n:,}.") for why, n in counts.items() if n
    ]
    if len(splits := _splits(folder)) > 1:
        notes.append(
            Assumption(f"The games mix ALFWorld's {' and '.join(splits)}. Most papers use only valid_unseen.")
        )
    return tuple(games), notes


def games_of_type(folder: str, task_type: str) -> Iterator[GameFile]:
    """Yield them in one fixed, shuffled order. There are thousands, so each is read only when needed."""
    paths = _paths(folder)
    for name in sorted(paths, key=stable_seed):
        if TASK_TYPES.get(name.partition("-")[0]) == task_type:
            path = paths[name][0]
            if game := _playable(name, path, read_bytes(path, MAX_BYTES)):
                yield game


def _playable(name: str, path: Path, text: bytes) -> GameFile | None:
    """ALFWorld's own loader skips the same games."""
    if "movable" in name or "Sliced" in name or not (goal := _goal(path, text)):
        return None
    return GameFile(name, hashlib.sha256(text).hexdigest(), goal)


def contents(folder: str | None, game: GameFile) -> bytes:
    for path in _paths(folder).get(game.name, ()):
        if hashlib.sha256(text := read_bytes(path, MAX_BYTES)).hexdigest() == game.digest:
            return text
    raise InputError(
        f"This run has the game {game.name}, which is missing from {folder} or has changed. Give "
        "--env-arg games=DIR the games that the run began with."
    )


@cache
def _paths(folder: str | None) -> dict[str, list[Path]]:
    if folder is None:
        raise InputError(
            "--env alfworld needs --env-arg games=DIR, with your download of its games (see docs/games.md). "
            "A game file can run code, so the path is never taken from a run folder."
        )
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder. Give --env-arg games=DIR the unzipped games.")
    paths: dict[str, list[Path]] = {}
    found = glob.glob(f"**/{FILE}", root_dir=root, recursive=True)  # noqa: PTH207 - Path.glob skips links
    for path in (root / name for name in sorted(found)):
        paths.setdefault(f"{path.parent.parent.name}/{path.parent.name}", []).append(path)
    if not paths:
        raise InputError(f"There is no {FILE} under {folder}. docs/games.md says how to get the games.")
    return paths


def _splits(folder: str | None) -> list[str]:
    above = {part for paths in _paths(folder).values() for part in paths[0].parts[-4:-3]}
    return sorted(above & {"train", "valid_train", "valid_seen", "valid_unseen"})


def _goal(path: Path, text: bytes) -> str | None:
    """Return None if the game is marked as unsolvable."""
    try:
        data = json.loads(text)
        if not data.get("solvable", True):
            return None
        if data["pddl_domain"] and data["pddl_problem"] and (goal := GOAL.search(data["grammar"])):
            return goal[0].strip()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(f"{path} is damaged, or is not an ALFWorld game. Unzip the download again.")
