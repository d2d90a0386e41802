from pathlib import Path
from typing import Annotated

import typer

from fieldlift.cli.options import AllowUnverified, AsJson, Folder, Strictness, Wandb
from fieldlift.cli.output import Console, emit
from fieldlift.config.view import view_from_flags
from fieldlift.errors import InputError

BASELINE_HELP = "The arm to compare the others with. Default: empty."
PRICE_HELP = "One model's own prices for a million tokens. Repeat it for more."


def report(
    folder: Folder,
    other: Annotated[Path | None, typer.Argument(metavar="OTHER", help="A run to compare it with.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="ARM", help=BASELINE_HELP)] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="ARM=NAME", help="What to call an arm. Repeat it for more.")
    ] = None,
    input_price: Annotated[float | None, typer.Option(help="The price of a million prompt tokens.")] = None,
    output_price: Annotated[
        float | None, typer.Option(help="The price of a million generated tokens.")
    ] = None,
    price: Annotated[list[str] | None, typer.Option(metavar="MODEL=INPUT,OUTPUT", help=PRICE_HELP)] = None,
    as_json: AsJson = False,
    allow_unverified: AllowUnverified = False,
    strictness: Strictness = None,
    wandb: Wandb = False,
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="Show two runs side by side even if their tasks differ.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for a comparison's page and tables.")
    ] = None,
) -> None:
    """Report a run, transfer or study in full, or compare two runs. Exits with 3 if parity is not met."""
    if other is None and (unpaired or out):
        raise InputError(
            "--unpaired and --out are for comparing two runs. A run's report goes in its report/."
        )
    if other and wandb:
        raise InputError("--wandb sends a single run, not a comparison.")
    view = view_from_flags(baseline, label or (), price or (), (input_price, output_price))
    if other and view.model_fields_set:
        raise InputError("A baseline, labels and prices are for a run or a study, and not a comparison.")
    from fieldlift.jobs.compare import compare_runs
    from fieldlift.jobs.report import report
    from fieldlift.jobs.report.study import require_parity
    from fieldlift.jobs.report.terminal import for_terminal

    if other:
        result = compare_runs((folder, other), out, not unpaired, allow_unverified, strictness)
    else:
        result = report(folder, allow_unverified, strictness, wandb, Console(), view)
    emit(for_terminal(result, as_json))
    require_parity(result)
