from pathlib import Path
from typing import Annotated

import typer

from fieldlift.cli.options import AllowUnverified, Folder
from fieldlift.cli.output import emit


def export(
    folder: Folder,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .toml or .json file for fields (by default, TOML on stdout), or a .csv or .parquet file "
            "for episodes.",
        ),
    ] = None,
    arm: Annotated[
        str | None,
        typer.Option(help="The arm to export. Default: growing for fields, and every arm for episodes."),
    ] = None,
    allow_unverified: AllowUnverified = False,
) -> None:
    """Export a run's fields, which you can edit and pass to run --field, or export its episodes."""
    from fieldlift.jobs.export import export

    emit(export(folder, arm, out, allow_unverified))
