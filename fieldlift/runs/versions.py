"""Tell the versions of an arm apart, so that a report can say how many were tried."""

import hashlib
import json

from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.runs.binding import settings_of_arm
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.manifest import Manifest


def version_of(folder: RunFolder, manifest: Manifest, arm: Arm) -> str:
    """Hash an arm's code, settings and episodes. The episodes show a change in a module that it imports."""
    config = manifest.config
    settings = settings_of_arm(config, arm)
    logs = [folder.episode_log(StreamId(arm, seed)).digest() for seed in config.seeds]
    parts = [config.plugin_revisions.get(arm.kind_name), settings, logs]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def versions_tried(folder: RunFolder, manifest: Manifest) -> dict[Arm, int]:
    """Count the versions of each arm that was redone, including the present one. Controls are left out."""
    return {
        arm: len({*earlier, version_of(folder, manifest, arm)})
        for arm in manifest.config.arms
        if (earlier := [each.versions[arm] for each in manifest.set_aside if arm in each.versions])
        and not arm.source
    }
