from typing import Annotated, Any

import typer

from fieldlift.cli import options as o
from fieldlift.cli.flags import settings_from, with_setting_flags
from fieldlift.cli.output import Console, emit


@with_setting_flags
def ablate(
    folder: o.Folder,
    add: Annotated[
        str | None,
        typer.Option("--arms", help="Arms to add, such as demos,filler or growing+k=4. Default: controls."),
    ] = None,
    redo: o.Redo = None,
    allow_unverified: o.AllowUnverified = False,
    as_json: o.AsJson = False,
    ray: o.Ray = None,
    wandb: o.Wandb = False,
    model: Annotated[str | None, typer.Option(help="The model's new path, if it has moved.")] = None,
    adapter: Annotated[str | None, typer.Option(help="The adapter's new path, if it has moved.")] = None,
    **flags: Any,
) -> None:
    """Add controls or other arms to a run without repeating its finished arms, and report again.

    The run keeps its own settings, except for the device. Its plug-ins, servers and secrets must be given
    again, because they are never taken from a folder.
    """
    from fieldlift.jobs import run
    from fieldlift.jobs.report.terminal import for_terminal

    options = run.Options(allow_unverified, ray, wandb, redo or ())
    if add is None:
        add = "" if redo else "controls"
    with Console() as console:
        result = run.ablate(
            folder, add, settings_from(None, flags | {"model": model, "adapter": adapter}), console, options
        )
    emit(for_terminal(result, as_json, summary=True))
