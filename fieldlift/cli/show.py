from typing import Annotated

import typer

from fieldlift.cli.options import AllowUnverified, Folder
from fieldlift.cli.output import emit
from fieldlift.errors import InputError

ARM_HELP = "By default, the first memory, or all memories with --changes or --notes."
SEED_HELP = "By default, the first seed, or all seeds with --changes or --notes."
BASELINE_HELP = "The arm that --changes and --notes compare with. Default: empty."


def show(
    folder: Folder,
    arm: Annotated[str | None, typer.Option(help=ARM_HELP)] = None,
    seed: Annotated[int | None, typer.Option(help=SEED_HELP)] = None,
    task: Annotated[
        int | None, typer.Option(help="Print one episode, counted from 0, with its prompts.")
    ] = None,
    field: Annotated[
        bool, typer.Option("--field", help="Print the field, at the end or before --task.")
    ] = False,
    history: Annotated[
        str | None,
        typer.Option(
            metavar="TOPIC",
            help="Show how a key's best actions changed, for TOPIC (such as office,night) or all. DIR may "
            "be a field file.",
        ),
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="List the tasks that the memory fixed and broke.")
    ] = False,
    notes: Annotated[
        bool, typer.Option("--notes", help="Rank the memory's notes by the tasks that they broke and fixed.")
    ] = False,
    baseline: Annotated[str | None, typer.Option(metavar="ARM", help=BASELINE_HELP)] = None,
    allow_unverified: AllowUnverified = False,
) -> None:
    """Print a run's episodes, a field, the tasks that a memory fixed and broke, or a ranking of its notes."""
    compares = changes or notes
    if compares and (task is not None or field or history is not None):
        raise InputError("--changes and --notes cover all tasks. Drop --task, --field and --history.")
    if baseline is not None and not compares:
        raise InputError("--baseline is for --changes and --notes. Give one of them too.")
    if compares:
        from fieldlift.jobs.show_changes import show_changes

        emit(show_changes(folder, arm, seed, baseline, allow_unverified, tasks=changes, notes=notes))
    else:
        from fieldlift.jobs.show import show

        emit(show(folder, arm, seed, task, field, history))
