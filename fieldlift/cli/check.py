from typing import Annotated, Any

import typer

from fieldlift.cli.flags import settings_from, with_setting_flags
from fieldlift.cli.output import Console, emit
from fieldlift.errors import InputError


@with_setting_flags
def check(
    arm: Annotated[
        str | None, typer.Option(help="Memory methods, with commas: a name, or path/to/file.py:Name.")
    ] = None,
    **flags: Any,
) -> None:
    """Check that a memory method or an environment is deterministic, resumes, and doesn't peek ahead."""
    from fieldlift.jobs.conformance import NO_PEEKING, check_environment, check_methods

    settings, env = settings_from(None, flags), flags["env"]
    if not (arm or env):
        raise InputError("Give --arm or --env: the plug-in to check.")
    if settings and not env:
        raise InputError("Those settings need --env. A memory method is always checked on delivery.")
    say = Console().say
    for name, shown in check_methods(arm, None, lambda text: say(f"Warning: {text}")).items() if arm else ():
        emit(f"{name} passes: {', '.join(shown)}.")
        if NO_PEEKING not in shown:
            emit("Peeking was not tested. That needs learned notes of the form 'Stage: action.'")
    if env:
        emit(f"{env} passes: {', '.join(check_environment(**settings))}.")
