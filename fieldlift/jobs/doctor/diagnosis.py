"""Run the doctor's checks, and write the results in a form that is safe to paste in a bug report."""

import json
import platform
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import mkdtemp

from fieldlift.errors import FieldliftError
from fieldlift.executors.local import LOCAL
from fieldlift.jobs.doctor import machine, trial
from fieldlift.jobs.doctor.check import Check
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.models.hardware import processor
from fieldlift.privacy.secrets import scrubbed
from fieldlift.version import __version__


def diagnose(reporter: ProgressReporter) -> list[Check]:
    return [replace(check, detail=_without_secrets(check.detail)) for check in _checks(reporter)]


def failures(checks: Sequence[Check]) -> list[str]:
    return [check.name for check in checks if check.status == "failed"]


def as_json(checks: Sequence[Check]) -> str:
    results = [asdict(check) for check in checks]
    return json.dumps({"healthy": not failures(checks), **_system(), "checks": results}, indent=2)


def as_text(checks: Sequence[Check]) -> str:
    lines = [", ".join(f"{name} {value}" for name, value in _system().items()), ""]
    for check in checks:
        lines.append(f"{check.status:<9}{check.name:<10}{check.detail}")
        if check.remedy:
            lines.append(f"{'':<19}Remedy: {check.remedy}")
    failed = ", ".join(failures(checks))
    return "\n".join([*lines, "", f"Failed: {failed}." if failed else "This machine can run fieldlift."])


def _checks(reporter: ProgressReporter) -> Iterator[Check]:
    reporter.say("Checking this machine.")
    found: list[Check] = []
    try:
        for check in LOCAL.call(machine.check_machine, log=None):
            found.append(check)
    except FieldliftError as error:
        after = f" after the {found[-1].name} check" if found else ""
        found.append(Check("libraries", "failed", f"a library crashed{after}: {error}", machine.REINSTALL))
    yield from found
    # A broken FAISS is the one failure that doesn't affect a model.
    if set(failures(found)) - {"faiss"}:
        yield Check("model", "skipped", "it can't be tried until the failures above are fixed")
        return
    reporter.say("Trying a tiny model. vLLM may take several minutes to compile on its first start.")
    yield _try_model()


def _try_model() -> Check:
    folder = Path(mkdtemp(prefix="fieldlift-doctor-"))
    log = folder / "engine.log"
    try:
        (check,) = LOCAL.call(trial.try_model, folder / "model", log=log)
    except FieldliftError as error:
        return Check("model", "failed", str(error), trial.REMEDY)  # The log is kept.
    finally:
        shutil.rmtree(folder / "model", ignore_errors=True)
    shutil.rmtree(folder)
    return check


def _system() -> dict[str, str]:
    system = {"fieldlift": __version__, "python": platform.python_version(), "system": platform.platform()}
    return system | {"processor": processor()}


def _without_secrets(text: str) -> str:
    """No check reads a key, but a library's error message could quote one."""
    return " ".join(scrubbed(text).split())
