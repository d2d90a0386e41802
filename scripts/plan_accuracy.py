"""Compare `fieldlift plan` with finished runs: python scripts/plan_accuracy.py RUN_FOLDER...

Each run is planned twice. The first plan knows nothing about the model, even if that was a scripted agent.
The second is told the run's own success and reply lengths, which shows the error that remains without them.
"""

import sys
from pathlib import Path

from fieldlift.cli.output import Console
from fieldlift.config.loading import build_config
from fieldlift.config.model_settings import ModelSettings
from fieldlift.jobs.plan.job import plan
from fieldlift.jobs.plan.known import Known, earlier_runs
from fieldlift.runs.folder import RunFolder

# A served model with no tokenizer is counted in words, as a scripted agent is. It is never contacted.
UNKNOWN = {"model": "unknown", "base_url": "http://127.0.0.1:1/v1", "server_api": "tokens"}


def real_use(folder: RunFolder) -> dict[str, int]:
    streams = folder.manifest().config.streams
    return {
        "calls": sum(len(line.calls) for id in streams for line in folder.call_log(id)),
        "tokens": sum(e.prompt_tokens + e.generated_tokens for id in streams for e in folder.episodes(id)),
        "disk_bytes": sum(file.stat().st_size for file in folder.path.rglob("*") if file.is_file()),
    }


def compare(path: Path) -> list[str]:
    folder = RunFolder(path)
    config, real = folder.manifest().config, real_use(folder)
    if config.scripted:
        kept = config.model_dump(exclude=set(ModelSettings.model_fields) - {"decode", "max_new_tokens"})
        config = build_config(kept, UNKNOWN)
    blind, told = (
        plan(config, known, (), None, Console()) for known in (Known(), earlier_runs(path)[0].known)
    )
    cells = [path.name]
    for name in ("calls", "tokens"):
        low, high = blind[f"{name}_range"]
        place = "holds it" if low <= real[name] <= high else "MISSES"
        errors = (f"{each[name] / real[name] - 1:+.0%}" for each in (blind, told))
        cells += [f"{real[name]:,}", *errors, f"{low:,} to {high:,} {place}"]
    reported = folder.report.exists()
    return [*cells, f"{told['disk_bytes'] / real['disk_bytes'] - 1:+.0%}" if reported else "no report"]


if __name__ == "__main__":
    print("run | calls | error | if told | range | tokens | error | if told | range | disk error if told")
    for name in sys.argv[1:]:
        print(" | ".join(compare(Path(name))), flush=True)
