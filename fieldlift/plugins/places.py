"""Say what kind of place a file is in, to tell a memory's store from the other files of a process."""

import os
import re
import sysconfig
import tempfile
from collections.abc import Collection
from enum import Enum, auto
from pathlib import Path

DEVICES = ("/dev", "/proc", "/sys")
SYSTEM = ("/etc", "/usr", "/lib", "/lib64", "/System", "/Library")
# The caches of libraries that download models or compile kernels, by their folders and by their variables.
LIBRARY_CACHES = re.compile(
    r"__pycache__|\.?(huggingface|torch|triton|nv|vllm|matplotlib|keras)|torchinductor_.*|nltk_data"
)
CACHE_VARIABLES = re.compile(
    r"(HF|TORCH|SENTENCE_TRANSFORMERS|KERAS)_HOME|NLTK_DATA|MPLCONFIGDIR"
    r"|(HF|HUGGINGFACE|TRANSFORMERS|TIKTOKEN|FASTEMBED|TRITON|TORCHINDUCTOR|NUMBA|CUDA)_\w*CACHE\w*"
)
ANY_CACHE = re.compile(r"(.*[._-])?caches?", re.IGNORECASE)
LOG_SUFFIXES = (".log", ".out", ".err")
# With these suffixes, the name or the folder decides. A JSON or pickle file is written to be loaded again.
LINE_SUFFIXES = ("", ".txt", ".jsonl", ".csv", ".tsv", ".md")
LOG_NAME = re.compile(r"(.*[._-])?(logs?|debug|trace)([._-].*)?", re.IGNORECASE)

# What this process has made with `tempfile`, such as a bridge's directory. No other run can find these.
private: set[Path] = set()


class Place(Enum):
    HARMLESS = auto()
    CACHE = auto()  # A download is written there once, but a store keeps changing.
    TEMPORARY = auto()  # A file with a fixed name there is harmless only if it is soon deleted.
    OUTSIDE = auto()


def place_of(path: Path, homes: Collection[Path]) -> Place:
    """`homes` are the folders of the user's own work, which may be anywhere, even in a temporary folder."""
    if private.intersection([path, *path.parents]) or _is_in(path, DEVICES):
        return Place.HARMLESS
    temporary = Path(tempfile.gettempdir()).resolve()
    at_home = [home for home in homes if home in path.parents and home not in (temporary, *temporary.parents)]
    above_homes = {folder for home in at_home for folder in (home, *home.parents)}
    names = [folder.name for folder in path.parents if folder not in above_homes]
    moved = [os.environ[name] for name in list(os.environ) if CACHE_VARIABLES.fullmatch(name)]
    if any(map(LIBRARY_CACHES.fullmatch, names)) or _is_in(path, moved):
        return Place.HARMLESS
    is_cache = any(map(ANY_CACHE.fullmatch, names)) or _is_in(path, [os.environ.get("XDG_CACHE_HOME", "")])
    if is_cache or is_installed(path) or (_is_in(path, SYSTEM) and not at_home):
        return Place.CACHE
    return Place.TEMPORARY if temporary in path.parents and not at_home else Place.OUTSIDE


def is_named_as_a_log(path: Path) -> bool:
    is_called_so = bool(LOG_NAME.fullmatch(path.stem)) or path.parent.name in ("log", "logs")
    return path.suffix in LOG_SUFFIXES or (path.suffix in LINE_SUFFIXES and is_called_so)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or _is_in(path, [sysconfig.get_path("stdlib")])


def _is_in(path: Path, folders: Collection[str]) -> bool:
    return any(path.is_relative_to(Path(each).expanduser().resolve()) for each in folders if each)
