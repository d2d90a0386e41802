"""Arguments that several commands take. Flags for a run's settings come from flags.py."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fieldlift.config.loading import PRESETS
from fieldlift.envs.settings import ENCODING_HELP

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)]
AllowUnverified = Annotated[
    bool,
    typer.Option(
        "--allow-unverified", help="Report even if the parity check is not met, stamped UNVERIFIED."
    ),
]
Strictness = Annotated[
    Literal["equivalent", "identical"] | None,
    typer.Option("--parity", help="The weakest parity verdict to accept. Default: the run's own."),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="[ADDRESS]", help="Run on a Ray cluster. With no address, start one here."),
]
Redo = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ARM", help="Run this arm and its controls again, keeping the old logs and the other arms."
    ),
]
Wandb = Annotated[bool, typer.Option("--wandb", help="Send the report to Weights & Biases.")]
ConfigFile = Annotated[
    str | None,
    typer.Argument(help=f"A TOML file of settings, or a preset: {', '.join(PRESETS)}. Flags override it."),
]
