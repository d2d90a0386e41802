from pathlib import Path
from typing import Annotated, Any

import typer

from fieldlift.cli import options as o
from fieldlift.cli.flags import settings_from, with_setting_flags
from fieldlift.cli.output import Console, emit


@with_setting_flags
def transfer(
    writers: Annotated[str, typer.Option(help="The models that write fields, separated by commas.")],
    readers: Annotated[str, typer.Option(help="The models that read the fields. Each also writes one.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The transfer's folder.")],
    config: o.ConfigFile = None,
    reader_tasks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Held-out tasks for each reader. Default: --tasks.")
    ] = None,
    sizes: Annotated[
        str, typer.Option(help="Sizes of random subsets and curated fields, as in 10,38,200.")
    ] = "",
    draws: Annotated[
        int, typer.Option(min=1, max=20, metavar="N", help="Random subsets of each size, up to 20.")
    ] = 3,
    arm: Annotated[
        str, typer.Option(help="The arm that writes the fields: growing or a memory method.")
    ] = "growing",
    allow_unverified: o.AllowUnverified = False,
    as_json: o.AsJson = False,
    ray: o.Ray = None,
    **flags: Any,
) -> None:
    """Have each writer grow a field, and each reader use every field on held-out tasks."""
    from fieldlift.executors.ray_setup import executor_at

    settings = settings_from(config, flags)
    with Console() as console, executor_at(ray, console.say) as executor:
        from fieldlift.jobs import transfer
        from fieldlift.jobs.report.terminal import for_terminal

        request = transfer.TransferRequest(writers, readers, reader_tasks, sizes, draws, arm)
        result = transfer.transfer(settings, request, out, console, allow_unverified, executor)
    emit(for_terminal(result, as_json))
