"""Decide whether a run's parity allows its lift to be reported."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fieldlift.config.config import Config
from fieldlift.config.model_settings import Strictness
from fieldlift.errors import ParityNotMet
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.parity.streams import Replayed
from fieldlift.parity.text import describe, side_by_side
from fieldlift.parity.verdict import ArmCheck, Parity, read_parity
from fieldlift.runs.binding import binding, log_digests
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import Need, still_needed, to_replay
from fieldlift.runs.manifest import Manifest

STALE = "is stale ({} has changed since it was checked)"


@dataclass(frozen=True)
class ParityStatus:
    parity: Parity | None  # the verdicts that are still valid, if any
    unmet: dict[Arm, str]  # for each arm that doesn't pass: missing, stale, failed, or too weak
    unreplayed: Sequence[Arm] = ()  # arms that pass, although no replay has covered all their logs
    differences: Sequence[str] = ()  # what a replay with no model found

    def verdict_name(self, config: Config) -> str:
        if self.parity:
            return self.parity.overall
        if self.unmet:
            return "failed" if self.differences else "unchecked"
        return "not needed" if config.scripted else "not checkable"

    def reason(self) -> str:
        arms_by_cause: dict[str, list[str]] = {}
        for arm, cause in self.unmet.items():
            arms_by_cause.setdefault(cause, []).append(arm)
        return "parity " + "; ".join(
            f"{cause} for {', '.join(arms)}" for cause, arms in arms_by_cause.items()
        )


def parity_status(
    folder: RunFolder,
    manifest: Manifest,
    strictness: Strictness | None = None,
    arms: Iterable[Arm] = (),
    seeds: Iterable[int] = (),
) -> ParityStatus:
    """Return the status of the given arms and seeds, or of all that have episodes.

    An arm that has lost episodes always counts, since a report would leave it out as unfinished.
    """
    config = manifest.config
    strictness, seeds = strictness or config.parity, list(seeds or config.seeds)
    stored, replayed = read_parity(folder), Replayed.read(folder)
    # Once a server's run has been checked, it can't go back to not being checkable.
    required = config.checkable or bool(config.served and stored)
    current: dict[str, ArmCheck] = {}
    unmet, unreplayed, differences = dict[Arm, str](), list[Arm](), list[str]()
    shortened = {arm: log for arm in config.arms if (log := _shortened(folder, replayed, arm))}
    for arm in dict.fromkeys([*(arms or config.arms), *shortened]):
        logs = {id: log_digests(folder, config, id) for id in (StreamId(arm, seed) for seed in seeds)}
        check = stored.arms.get(arm) if stored else None
        cause = _why_outdated(folder, manifest, arm, check, logs) if check else "is missing"
        if arm in shortened:
            cause = STALE.format(shortened[arm])
        elif check and not cause:
            current[arm], cause = check, _why_too_weak(check, strictness)
        elif not required:
            cause = "is not checkable" if config.served and strictness == "identical" else ""
            for id, digests in logs.items():
                found = replayed.of(id)
                # An unfinished run can be reported, and its logs are replayed only when it ends.
                logged = min(len(config.tasks_of(id)), folder.episode_log(id).count())
                if found is None and config.stop_early and not logged:
                    continue
                if found is None or found.tasks < logged:
                    unreplayed.append(arm)
                elif changed := _changed(digests, found.logs):
                    cause = STALE.format(changed)
                elif found.failures:
                    cause = f"failed (replaying {' and '.join(digests)} gave another result)"
                    differences += [side_by_side(arm, id.seed, failure) for failure in found.failures]
        if cause:
            unmet[arm] = cause
    still_valid = {"arms": current, "unchecked": [arm for arm in unmet if arm not in current]}
    parity = stored.model_copy(update=still_valid) if stored and current else None
    return ParityStatus(
        parity, unmet, [arm for arm in dict.fromkeys(unreplayed) if arm not in unmet], differences
    )


def _shortened(folder: RunFolder, replayed: Replayed, arm: Arm) -> str | None:
    """Find a log that has lost episodes since its replay, which would otherwise pass for unfinished."""
    for seed, found in replayed.arms.get(arm, {}).items():
        if (log := folder.episode_log(StreamId(arm, seed))).count() < found.tasks:
            return log.path.relative_to(folder.path).as_posix()
    return None


def _why_outdated(
    folder: RunFolder, manifest: Manifest, arm: Arm, check: ArmCheck, logs: Mapping[StreamId, dict[str, str]]
) -> str:
    for id, digests in logs.items():
        if digests.keys() <= check.logs.keys():
            if changed := _changed(digests, check.logs):
                return STALE.format(changed)
        elif check.verdict != "failed" and folder.episode_log(id).count():
            return f"is missing on seed {id.seed}"
    holds = check.binding == binding(folder, manifest.config, manifest.fields, arm)
    return "" if holds else STALE.format("the run")


def _why_too_weak(check: ArmCheck, strictness: Strictness) -> str:
    if check.verdict == "failed":
        return "failed"
    return "is equivalent where identical was asked" if check.verdict not in ("identical", strictness) else ""


def _changed(digests: Mapping[str, str], checked: Mapping[str, str]) -> str | None:
    return next((path for path, digest in digests.items() if checked.get(path) != digest), None)


def pass_gate(
    folder: RunFolder,
    allow_unverified: bool,
    strictness: Strictness | None = None,
    arms: Iterable[Arm] = (),
    seeds: Iterable[int] = (),
) -> ParityStatus:
    """Raise ParityNotMet unless parity allows a lift to be shown."""
    manifest = folder.manifest()
    status = parity_status(folder, manifest, strictness, arms, seeds)
    if status.unmet and not allow_unverified:
        found = [*([describe(status.parity)] if status.parity else []), *status.differences]
        by_itself = manifest.config.checkable or manifest.config.scripted or folder.parity.exists()
        command = "the run's own command"
        if by_itself:  # A study's page may quote this, so it does not depend on how fieldlift was started.
            command = f"`fieldlift parity {shlex.quote(str(folder.path))}`"
        advice = f"No lift is given: {status.reason()}. The episodes are safe. Check again with {command}."
        needs = list(to_replay(manifest.config, manifest.config.arms))
        if manifest.config.served and not manifest.config.weights:
            needs.append(Need("--model with the served model's weights"))
        if by_itself and needs:
            advice += f" {still_needed(needs)}"
        advice += (
            " For a lift that is stamped as unverified, pass --allow-unverified to the report "
            "command, or to another that takes it."
        )
        if any(arm.kind.own_state and "failed" in cause for arm, cause in status.unmet.items()):
            advice += (
                " A method also fails if it doesn't repeat itself exactly, or keeps files outside "
                "bridge.directory. `fieldlift check --arm` looks for that, and --redo runs a fixed one again."
            )
        raise ParityNotMet("\n\n".join([*found, advice]))
    return status
