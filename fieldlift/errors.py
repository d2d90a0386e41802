"""Errors that reach the user as one message and an exit code, with no traceback."""

import shlex
import shutil
import sys
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from fieldlift.privacy.secrets import scrubbed


class FieldliftError(Exception):
    """Something failed. For example, an engine died or a file could not be written."""

    exit_code = 1

    def __init__(self, *parts: object) -> None:
        """A message may quote a plug-in or a library, and a study records it."""
        super().__init__(*(scrubbed(part) if isinstance(part, str) else part for part in parts))


class WorkerLost(FieldliftError):
    """A worker's process ended without sending an error."""


class InputError(FieldliftError):
    """Something that the user gave is wrong. The message says what, and what to do."""

    exit_code = 2


class ParityNotMet(FieldliftError):
    """Parity is failed, missing, stale or weaker than was asked for."""

    exit_code = 3


class TaskFault(FieldliftError):
    """One task can't be played, although the others may be.

    `cause` goes into the log, so it holds no time, path or secret. `error` tells the user the rest.
    """

    def __init__(self, cause: str, error: FieldliftError) -> None:
        super().__init__(cause, error)
        self.cause = cause
        self.error = error
        self.exit_code = error.exit_code

    def __str__(self) -> str:
        return str(self.error)


class CommonFaults(FieldliftError):
    """So many tasks have a fault that it must be in the set-up. `example` is one task's own error."""

    def __init__(self, count: str, example: FieldliftError) -> None:
        super().__init__(count, example)
        self.exit_code = example.exit_code

    def __str__(self) -> str:
        count, example = self.args
        return f"{example} The run stopped, because {count}, which points to a fault in the set-up."


def described(error: BaseException) -> str:
    """Log an unexpected error in full, and return where it was raised, which may be in a user's plug-in."""
    traceback.print_exception(error)
    cause = " ".join(scrubbed(f"{type(error).__name__}: {error}").split())[:600].rstrip(".")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"at {frame.filename}, line {frame.lineno} ({cause})"


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(f"{what} needs more libraries. Run: {install_command(extra)}")


def install_command(extra: str) -> str:
    """pip sees that fieldlift is already installed, so this fetches only what the extra adds."""
    return f"{shlex.quote(sys.executable)} -m pip install 'fieldlift[{extra}]'"


def suggested(*words: object) -> str:
    """Return a command to paste. It starts fieldlift as this one did, since that may not be on the PATH."""
    started = sys.argv[0]
    program = ["fieldlift"]
    if Path(started).parts[-2:] == ("fieldlift", "__main__.py"):
        program = [sys.orig_argv[0], "-m", "fieldlift"]
    elif Path(started).name == "fieldlift" and shutil.which("fieldlift") != started:
        program = [started]
    return shlex.join([*program, *map(str, words)])


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown name, with a suggestion or the list of known names."""
    names = list(known)
    close = get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")
