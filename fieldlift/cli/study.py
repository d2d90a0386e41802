from pathlib import Path
from typing import Annotated, Any

import typer

from fieldlift.cli import options as o
from fieldlift.cli.flags import given_settings, with_setting_flags
from fieldlift.cli.output import Console, emit
from fieldlift.config.loading import STUDIES
from fieldlift.config.study import read_study

SOURCE_HELP = f"A TOML file, or a built-in study: {', '.join(STUDIES)}. Flags apply to every cell."


@with_setting_flags
def study(
    source: Annotated[str, typer.Argument(metavar="STUDY", help=SOURCE_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The study's folder.")],
    redo: o.Redo = None,
    allow_unverified: o.AllowUnverified = False,
    as_json: o.AsJson = False,
    ray: o.Ray = None,
    **flags: Any,
) -> None:
    """Run methods on several benchmarks or models, and report them in one table."""
    asked = read_study(source, given_settings(flags))
    with Console() as console:
        from fieldlift.jobs.report.terminal import for_terminal
        from fieldlift.jobs.study.job import require_success, run_study

        result = run_study(asked, out, console, allow_unverified, ray, redo or ())
    emit(for_terminal(result, as_json, summary=True))
    require_success(result)
