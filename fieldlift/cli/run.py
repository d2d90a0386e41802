from pathlib import Path
from typing import Annotated, Any

import typer

from fieldlift.cli import options as o
from fieldlift.cli.flags import settings_from, with_setting_flags
from fieldlift.cli.output import Console, emit
from fieldlift.config.loading import build_config


@with_setting_flags
def run(
    config: o.ConfigFile = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The run folder. Default: one under runs/, named after the settings."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the settings and the first prompt, and run nothing.")
    ] = False,
    redo: o.Redo = None,
    allow_unverified: o.AllowUnverified = False,
    as_json: o.AsJson = False,
    ray: o.Ray = None,
    wandb: o.Wandb = False,
    **flags: Any,
) -> None:
    """Run every arm on every seed, check parity, and report the lift. Repeat the command to resume."""
    requested = build_config(settings_from(config, flags))
    with Console() as console:
        from fieldlift.jobs import run
        from fieldlift.jobs.report.terminal import for_terminal

        options = run.Options(allow_unverified, ray, wandb, redo or ())
        if dry_run:
            emit(run.dry_run(requested, out, console, options))
            return
        result = run.run(requested, out, console, options)
    emit(for_terminal(result, as_json, summary=True))
