"""Send a run to Weights & Biases. This runs in a child process, so a failure cannot stop the run."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fieldlift.analysis.loading import load_results
from fieldlift.field import BASELINE
from fieldlift.privacy.paths import without_paths
from fieldlift.runs.folder import RunFolder

TIMEOUT_SECONDS = 300  # the client retries forever if the service is down
MAX_POINTS = 2_000
WITHHELD = "No lift is reported, because the parity check has not passed."

Data = Mapping[str, Any]  # a report's data


def track(folder: RunFolder, parity: str, report: Data | None, fields: Mapping[str, str]) -> Iterator[str]:
    """Yield the run's address. If parity withheld the report, only the config and parity are sent."""
    timer = threading.Timer(TIMEOUT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    # This process did not run the model, so its command, code and system metrics would be misleading.
    settings = wandb.Settings(console="off", disable_git=True, x_disable_meta=True, x_disable_stats=True)
    config = folder.manifest().config.model_dump(mode="json")
    notes = "\n".join([report["title"], *report["stamps"], *report["notes"]]) if report else WITHHELD
    with wandb.init(
        project=os.environ.get("WANDB_PROJECT", "fieldlift"),
        name=os.environ.get("WANDB_NAME", folder.path.resolve().name),
        config=without_paths(config, keep=[config["prompt"], config["writer_prompts"]]),
        notes=without_paths(notes),
        tags=[f"parity {parity}", *(["UNVERIFIED"] if report and report["unverified"] else [])],
        settings=settings,
    ) as run:
        run.summary["parity"] = parity
        if report:
            _log_results(run, folder, report)
        if fields:
            _log_fields(run, fields)
        where = f"{Path(run.dir).parent} (offline; `wandb sync` uploads it)" if run.offline else run.url
    yield str(where)


def _log_results(run: Any, folder: RunFolder, report: Data) -> None:
    import wandb

    # A chart shows little except its metric's name, so the stamp goes in the name.
    stamp = "UNVERIFIED " if report["unverified"] else ""
    results = load_results(folder)
    curves = {arm: measured.rolling_success() for arm, measured in results.arms.items()}
    metric = f"{stamp}rolling success"
    run.define_metric(f"{metric}/*", step_metric="task")
    points = next(iter(curves.values())).shape[1]
    for point in sorted({*range(0, points, 1 + points // MAX_POINTS), points - 1}):
        known = {arm: np.ma.compressed(curve[:, point]) for arm, curve in curves.items()}
        medians = {f"{metric}/{arm}": float(np.median(each)) for arm, each in known.items() if each.size}
        run.log({"task": results.tasks - points + point + 1, **medians})

    arms = list(map(str, report["arms"]))  # wandb.Table rejects subclasses of str
    rows = [[row["seed"], *(row["success"][arm] for arm in arms)] for row in report["per_seed"]]
    paths = [path for path in report["figures"] if path.endswith(".png")]
    pictures = {f"figures/{Path(path).stem}": wandb.Image(path) for path in paths}
    run.log({f"{stamp}per seed": wandb.Table(columns=["seed", *arms], data=rows), **pictures})
    run.summary.update({"unverified": report["unverified"], "stamps": report["stamps"]})
    for arm, lift in results.lifts.items():
        low, high = lift.t_ci_pp or (None, None)
        name = f"{stamp}lift over {BASELINE}/{arm.label}"
        run.summary.update({name: lift.mean_pp, f"{name} t low": low, f"{name} t high": high})


def _log_fields(run: Any, fields: Mapping[str, str]) -> None:
    import wandb

    artifact = wandb.Artifact(f"field-{run.id}", type="field")
    with tempfile.TemporaryDirectory() as scratch:
        for arm, text in fields.items():
            path = Path(scratch, f"{arm}.toml")
            path.write_text(text, encoding="utf-8")
            artifact.add_file(str(path))
        run.log_artifact(artifact)
