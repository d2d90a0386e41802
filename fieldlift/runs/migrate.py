"""The only code that knows format 1, which fieldlift 0.1.0 wrote.

It turns what was read into today's form, in memory. It never rewrites episodes/ or calls/, because verdicts
hold their digests. The tables are frozen copies of 0.1.0's, so they must not follow today's defaults.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from fieldlift.config.config import Config, config_class
from fieldlift.field.arms.arm import Arm, StreamId, parse_arm
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.field.portable import FieldFile
from fieldlift.runs.binding import Logs, affects_arm, binding, log_digests
from fieldlift.runs.manifest import FORMAT, Manifest
from fieldlift.runs.report_folder import PAGE, ReportFolder
from fieldlift.runs.starting_fields import field_name

Json = dict[str, Any]

RELEASE = "fieldlift 0.1.0 (commit 8340f4d)"

# fmt: off
# A verdict was bound to the settings in the first three tables, wherever they differed from these defaults.
MODEL: Json = {
    "model": "auto", "revision": None, "adapter": None, "adapter_revision": None, "engine": "auto",
    "dtype": "auto", "vllm": {}, "decode": "choose", "temperature": 0.3, "max_new_tokens": 16,
    "thinking": False, "template_date": None, "input_version": 1, "exact": False, "exact_margin": None,
    "server_api": "auto", "tokenizer": None, "tokenizer_revision": None, "request": {},
    "dropped_fields": None,
}
PROMPT: Json = {
    "system": "{instructions}", "user": "{task}\n{memory}{observation}\nWays: {actions}.",
    "reply_start": "{stage}:", "memory_heading": "Notes from past jobs:", "reply_pattern": None,
    "next_user": "{observation}\nActions: {actions}.", "reply_format": None, "examples": "",
}
RUN: Json = {
    "env": "delivery", "env_args": {}, "split": "main", "tasks": 300, "records": None, "vary": "all",
    "world_seed": 1, "world": "rules", "drift": False, "drift_share": 0.5, "change_at": 0.5,
    "difficulty": "standard", "bursts": False, "held_out": 0.0, "max_steps": None, "rooms": 1, "objects": 2,
    "doors": False, "reveal": False, "generators": "chain_sum,gcd,leg_counting", "generator_args": {},
    "trades": 8434, "years": 3.5, "symbols": 4, "edge": 0.15, "win_rate": 0.5, "labels": 10,
    "scorer": "exact", "agent": "step", "history_tokens": 0, "k": 2, "retriever": "strict",
    "embedder": "sentence-transformers/all-MiniLM-L6-v2", "embedder_revision": None, "min_similarity": 0.5,
    "gate": "clean", "gate_ratio": 1.2, "slot_tokens": None, "slot_place": "usual", "budget": None,
    "slot_budget": 400, "full_history_budget": None, "writer": None, "writer_tokens": 512,
    "writer_prompts": {}, "writer_constraints": [], "control_share": 1.0, "stop_early": False,
    "prompt": PROMPT,
}
# These did not bind a run. The others of that kind are in every run.json, or were never saved.
UNBOUND: Json = {
    "env_workers": None, "encoding": None, "dataset_config": None, "dataset_split": None, "games": None,
    "examples": None,
}
# A separate writer's verdict was bound to these even at their defaults.
ALWAYS_BOUND_FOR_WRITER = {
    "model", "revision", "adapter", "adapter_revision", "engine", "dtype", "decode", "temperature",
    "max_new_tokens", "thinking", "server_api", "tokenizer", "tokenizer_revision",
}
CAPACITY = {"gpu_memory_utilization", "kv_cache_memory_bytes", "max_num_seqs", "max_num_batched_tokens"}
# fmt: on
RETRIES = 10
# A plug-in's class never received these parameters, even if it declared them.
WITHHELD_FROM_PLUGINS = {"k", "budget", "tokens", "retriever", "size", "draw"}
WITH_ACTIONS = ("delivery", "trading", "triage")
QUESTIONS = ("qa", "reasoning-gym")
# A field file named these only where they differed from their defaults.
WORLD_CHANGES = {"delivery": ("drift", "bursts"), "trading": ("drift",)}
REPORT_FILE = re.compile(
    r"(report\.(md|json|html)|study_methods\.tex"
    r"|(slope|rolling|use|summary|forest|budgets|matrix|sizes|lift_by_tokens)\.(png|svg)"
    r"|tables/(lifts|intervals|scores|per_seed|arms|replies|reply_bounds|use|main_results|floor|novelty"
    r"|similarity|accuracy|task_types|controls|slots|variants|leaderboard|metering|versions|condensers|drift"
    r"|contexts|history|budgets|matrix|readers|comparison)(-\d+)?\.(csv|md|tex))(\.draft)?"
)


class OldRun:
    """A run.json of format 1. Its oldest shape lacks 27 settings, which then had their later defaults."""

    def __init__(self, stored: Json) -> None:
        self._stored = stored
        self._config = config = MODEL | RUN | UNBOUND | stored["config"]
        config["prompt"] = PROMPT | config["prompt"]
        if config["writer"]:
            config["writer"] = MODEL | config["writer"]

    def manifest(self) -> Json:
        """Return run.json as today's format holds it."""
        defaults = MODEL | RUN
        settings = _as_today(self._config)
        own = settings.keys() & config_class(settings).model_fields.keys()
        defaulted = [name for name in defaults if name in own and settings[name] == defaults[name]]
        if settings["agent"] != "step":
            settings["history_kept"] = 1.0  # A full history lost one step at a time.
            defaulted.append("history_kept")
        settings["feedback"] = "truth"
        defaulted.append("feedback")
        picked = list(self._stored["picked"])
        # No text was shortened, so these are the only limits that its arms have.
        settings["memory_limits"] = {arm: {"reply": settings["writer_tokens"]} for arm in settings["arms"]}
        if served_model := self._served_model():
            settings["served_model"] = served_model
            picked.append("served_model")
        return self._stored | {"format": FORMAT, "config": settings, "defaulted": defaulted, "picked": picked}

    def _served_model(self) -> str | None:
        """Return the name in the server's last answer, to which a resumed run must keep."""
        names = [launch.get("engine", {}).get("served model") for launch in self._stored.get("launches", ())]
        return next((name for name in reversed(names) if name not in (None, "not named")), None)

    def obstacle(self) -> str:
        """Say why today's code would not continue the run as it began, or return "" if it would."""
        config = self._config
        if any(map(_has_old_inputs, self._models())):
            cause = "built the model's prompts and read its answers in another way"
        elif config["env"] in QUESTIONS:
            cause = "marked answers by other rules"
        elif config["decode"] == "generate" and not _is_scripted(config):
            cause = "read an action from a reply by other rules"
        elif any(map(self._method_changed, config["arms"])):
            cause = "had other versions of its memory methods"
        else:
            return ""
        return (
            f"This run began with a fieldlift that {cause}. It can be reported, shown and exported, but not "
            f"continued or checked again. Use {RELEASE} for that, or start a new run with another --out."
        )

    def _method_changed(self, name: str) -> bool:
        arm = parse_arm(name)
        summarises_freely = (
            arm.kind_name == "summary" and arm.writes and self._config["env"] not in WITH_ACTIONS
        )
        return arm.kind.published is not None or summarises_freely

    def verdicts(self, stored: Json, logs: Logs, manifest: Manifest, saving: bool = False) -> Json:
        """Bind each verdict in parity.json anew if its old binding holds. Any other stays stale.

        The oldest verdicts cover the first seed alone. They stand for the whole run, with a warning, until
        the folder is saved in today's format. The other seeds then wait to be checked.
        """
        config = manifest.config
        covered = config.seeds[:1] if saving else config.seeds
        arms = {name: dict(check) for name, check in stored["arms"].items()}
        for arm in (arm for arm in config.arms if arm in arms):
            check = arms[arm]
            if check["binding"] == self._binding(logs, manifest, arm):
                check["binding"] = binding(logs, config, manifest.fields, arm)
            if not check.get("logs"):
                check["logs"] = _digests(logs, config, arm, covered)
        return stored | {"arms": arms}

    def warnings(self, verdicts: Json | None, logs: Logs, config: Config) -> Iterator[str]:
        """Yield what a reader must know about results that the old code produced."""
        if actions := self._hidden_action(logs, config):
            yield (
                f"This run began before fieldlift scored the end of an action, so {actions[0]!r} may almost "
                f"never be chosen beside {actions[1]!r}. Start a new run with another --out."
            )
        if config.env in QUESTIONS and not config.scripted:
            yield (
                f"This run's answers were marked by {RELEASE}, which failed many right answers for their "
                "form, and did not count those. A lift here may be about format. Start a new run with "
                "another --out."
            )
        if arms := ", ".join(arms_to_check_again(config)):
            yield (
                f"{RELEASE} gave a plug-in's class no parameter called k, budget, tokens, retriever, size or "
                f"draw. If the class of {arms} declares one, it ran with its own default. Give the run's "
                "command again to check that."
            )
        chat = any(model["server_api"] == "chat" for model in self._models())
        if chat and not all(launch.get("records_withheld") for launch in self._stored.get("launches", ())):
            yield (
                "Some or all of this run did not record the replies that its server withheld, so their count "
                "is a minimum. The rest count as unparseable, or for a writer as unusable."
            )
        checks = verdicts["arms"] if verdicts and len(config.seeds) > 1 else {}
        if partly := ", ".join(arm for arm, check in checks.items() if not check.get("logs")):
            yield f"Parity covered only seed {config.seeds[0]} of {partly}."

    def _models(self) -> list[Json]:
        return [model for model in (self._config, self._config["writer"]) if model]

    def _hidden_action(self, logs: Logs, config: Config) -> tuple[str, str] | None:
        """Find an action that begins another. A report loads no tokenizer, so this compares their text."""
        if not _has_old_inputs(self._config) or config.decode != "choose":
            return None
        offers = set[tuple[str, ...]]()
        for seed in config.seeds:
            for line in logs.call_log(StreamId(config.arms[0], seed)):
                offers.update(tuple(sorted(call.scores)) for call in line.calls)
        neighbours = (pair for actions in offers for pair in pairwise(actions))
        return min(
            ((first, second) for first, second in neighbours if second.startswith(first)), default=None
        )

    def _binding(self, logs: Logs, manifest: Manifest, arm: Arm) -> str:
        config = manifest.config
        defaults = _bound_settings(MODEL | RUN)
        defaults |= {f"writer.{name}": defaults[name] for name in defaults.keys() - ALWAYS_BOUND_FOR_WRITER}
        settings = {}
        for name, value in _bound_settings(self._config).items():
            is_default = name in defaults and value == defaults[name]
            is_unused = name.startswith("embedder") and not config.is_semantic(arm)
            if affects_arm(name, arm, config) and not (is_default or is_unused):
                settings[name] = value
        id = StreamId(arm, config.seeds[0])
        parts = [settings, vars(id), logs.episode_log(id).digest(), logs.call_log(id).digest()]
        if leader := config.donor_of(id) or id.leader:
            parts.append(logs.episode_log(leader).digest())
        if field := field_name((id.source or id).arm, manifest.fields):
            parts.append(manifest.fields[field])
        return _sha256(json.dumps(parts, sort_keys=True))


def old_run(stored: Json) -> OldRun | None:
    return OldRun(stored) if stored["format"] < FORMAT else None


def marked_by_other_rules(manifest: Manifest) -> bool:
    """Whether today's scorers might not give the outcomes that the run logged."""
    return bool(manifest.obstacle) and manifest.config.env in QUESTIONS


def arms_to_check_again(config: Config) -> list[Arm]:
    """Return the arms that today's code may play differently. Only a replay with their classes can tell."""
    plugins = [arm for arm in config.arms if arm.memory_arm.kind is PLUGIN]
    return [arm for arm in plugins if WITHHELD_FROM_PLUGINS & arm.memory_arm.parameters.keys()]


def migrated_config(settings: Json) -> Json:
    """Bring up to date a config file that 0.1.0 printed, which lists even the settings that it ignored."""
    if "input_version" not in settings:
        return settings
    settings = _as_today(settings)
    edited = {name: settings[name] for name in RUN if settings.get(name, RUN[name]) != RUN[name]}
    return edited | Config.without_unused(settings)


def migrated_field(file: FieldFile) -> FieldFile:
    settings = file.origin.settings
    if file.origin.env in WORLD_CHANGES and "world" in settings:
        names = [*WORLD_CHANGES[file.origin.env], "drift_share", "change_at"]
        filled = settings | {name: RUN[name] for name in names if name not in settings}
        unused = Config.unused({"env": file.origin.env, **filled})
        file.origin.settings = {
            name: filled[name] for name in filled if name in settings or name not in unused
        }
    return file


def former_folder_settings(settings: Json) -> Json:
    """Given the settings that name a default folder today, return those that named it in 0.1.0."""
    if "writer.model" not in settings:
        return settings
    return _flattened({"writer": _bound_model(MODEL)}, "writer") | settings


def _as_today(settings: Json) -> Json:
    current = {name: value for name, value in settings.items() if name != "input_version"}
    if current.get("retries") == RETRIES:  # The default was a count, and is a length of time today.
        del current["retries"]
    if isinstance(settings.get("writer"), dict):
        current["writer"] = _as_today(settings["writer"])
    return current


def _is_scripted(model: Json) -> bool:
    return str(model["model"]).startswith("scripted:")


def _has_old_inputs(model: Json) -> bool:
    """Version 1 did not score the end of an action, correct chat templates or know other thought tags."""
    return model["input_version"] == 1 and not _is_scripted(model)


def _digests(logs: Logs, config: Config, arm: Arm, seeds: Sequence[int]) -> dict[str, str]:
    digests: dict[str, str] = {}
    for seed in seeds:
        digests |= log_digests(logs, config, StreamId(arm, seed))
    return digests


def _bound_settings(config: Json) -> Json:
    settings = _bound_model(config) | {name: config[name] for name in RUN}
    settings["the digest of the book or data set"] = settings.pop("records")
    settings["writer"] = _bound_model(config["writer"]) if config["writer"] else {}
    settings["writer_prompts"] = {name: _sha256(text)[:12] for name, text in config["writer_prompts"].items()}
    return _flattened(settings, "prompt", "writer", "writer_prompts", "env_args")


def _bound_model(model: Json) -> Json:
    settings = {name: model[name] for name in MODEL}
    for name in ("model", "adapter", "tokenizer"):
        revision = settings[f"{name}_revision".removeprefix("model_")] or ""
        if revision.startswith("sha256:"):
            settings[name] = "a local folder"
    return _flattened(settings, "vllm", "request")


def _flattened(settings: Mapping[str, Any], *tables: str) -> Json:
    flat = {name: value for name, value in settings.items() if name not in tables}
    for table in tables:
        flat |= {f"{table}.{name}": value for name, value in settings[table].items() if name not in CAPACITY}
    return flat


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def users_files_in_the_way(report: ReportFolder) -> list[Path]:
    """Return the files, such as a PDF made from an SVG, whose names 0.1.0 left free and a report now uses."""
    if _was_written_since(report):
        return []
    named = report.files(from_report=True)
    return [path for path in named if not REPORT_FILE.fullmatch(path.relative_to(report.path).as_posix())]


def _was_written_since(report: ReportFolder) -> bool:
    if not (report.path / PAGE).is_file():
        return report.tables.is_dir()  # A report was begun, and did not get as far as its page.
    return report.version() != "0.1.0"
