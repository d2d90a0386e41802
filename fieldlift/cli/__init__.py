"""The command line. Each command imports its job only when it is called, so that --help is quick."""

import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Annotated

import typer

from fieldlift import plugins
from fieldlift.cli.ablate import ablate
from fieldlift.cli.book import book
from fieldlift.cli.check import check
from fieldlift.cli.doctor import doctor
from fieldlift.cli.export import export
from fieldlift.cli.help import Command, Program
from fieldlift.cli.listing import list_names
from fieldlift.cli.output import emit
from fieldlift.cli.parity import parity
from fieldlift.cli.plan import plan
from fieldlift.cli.report import report
from fieldlift.cli.run import run
from fieldlift.cli.show import show
from fieldlift.cli.stats import stats
from fieldlift.cli.study import study
from fieldlift.cli.transfer import transfer
from fieldlift.cli.verify import verify
from fieldlift.errors import FieldliftError
from fieldlift.escaping import printable
from fieldlift.privacy.secrets import scrubbed
from fieldlift.version import __version__

app = typer.Typer(
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run,
    study,
    plan,
    parity,
    report,
    verify,
    stats,
    book,
    ablate,
    export,
    transfer,
    show,
    check,
    doctor,
):
    app.command(cls=Command)(command)
app.command("list", cls=Command)(list_names)


def _version(asked: bool) -> None:
    if asked:
        emit(f"fieldlift {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Did the agent's memory help, and was it the memory?"""


def _with_ray_default(words: list[str]) -> list[str]:
    """--ray may be given without a value, which Typer doesn't support."""
    return [
        "--ray=local" if word == "--ray" and following.startswith("-") else word
        for word, following in pairwise([*words, "-"])
    ]


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """Treat a job scheduler's SIGTERM like Ctrl-C, which stops the workers and saves run.json."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@plugins.scope()
def main() -> None:
    try:
        with _terminated_as_interrupted():
            app(_with_ray_default(sys.argv[1:]), prog_name="fieldlift")
    except FieldliftError as error:
        print(printable(f"fieldlift: {error}"), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = " Free some disk space, and run the same command to resume." if full else ""
        message = f"fieldlift: {where}{error.strerror or error}. What was logged is safe.{advice}"
        print(printable(scrubbed(message)), file=sys.stderr)
        sys.exit(1)
