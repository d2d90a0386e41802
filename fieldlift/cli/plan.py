import json
from pathlib import Path
from typing import Annotated, Any

import typer

from fieldlift.cli import options as o
from fieldlift.cli.flags import given_settings, settings_from, with_setting_flags
from fieldlift.cli.output import Console, emit
from fieldlift.config.loading import build_config
from fieldlift.config.study import is_study, read_study


def _known(help: str, metavar: str = "X") -> Any:
    return typer.Option(help=help, rich_help_panel="What you know", metavar=metavar)


@with_setting_flags
def plan(
    config: Annotated[
        str | None, typer.Argument(help="A run's config or a study, as a file or a preset.")
    ] = None,
    like: Annotated[
        list[Path] | None,
        _known(
            "An earlier run or study with this model, for its success, replies and speed. Repeat it "
            "for more.",
            "DIR",
        ),
    ] = None,
    success: Annotated[float | None, _known("The share of tasks that the model solves, from 0 to 1.")] = None,
    reply_tokens: Annotated[float | None, _known("The mean tokens in the agent's reply.")] = None,
    writer_reply_tokens: Annotated[float | None, _known("The mean tokens in a memory-writing reply.")] = None,
    tokens_per_second: Annotated[float | None, _known("The speed, counting prompts and replies.")] = None,
    input_price: Annotated[float | None, _known("The price of a million prompt tokens.")] = None,
    output_price: Annotated[float | None, _known("The price of a million generated tokens.")] = None,
    hourly_price: Annotated[float | None, _known("The price of an hour on the machine.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The job's folder. If it has begun, it serves as --like."),
    ] = None,
    as_json: o.AsJson = False,
    # These change no figure. They are accepted so that `plan` can take the place of `run` in a command.
    allow_unverified: Annotated[bool, typer.Option("--allow-unverified", hidden=True)] = False,
    wandb: Annotated[bool, typer.Option("--wandb", hidden=True)] = False,
    ray: Annotated[str | None, typer.Option(hidden=True)] = None,
    **flags: Any,
) -> None:
    """Estimate a run's or a study's calls, tokens, disk, time and cost, and the lift that it can detect."""
    study = read_study(config, given_settings(flags)) if config and is_study(config) else None
    asked = study or build_config(settings_from(config, flags))
    with Console() as console:
        from fieldlift.jobs.plan import job, known, text

        given = known.Known(
            success,
            reply_tokens,
            writer_reply_tokens,
            tokens_per_second,
            input_price,
            output_price,
            hourly_price,
        )
        found = job.plan(asked, given, like or (), out, console)
    emit(json.dumps(found, indent=2) if as_json else text.as_text(found))
