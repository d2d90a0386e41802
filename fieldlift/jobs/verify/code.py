"""The code that the command allows `verify` to run. An installed plug-in must be named too."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from fieldlift import plugins
from fieldlift.config.config import Config
from fieldlift.config.loading import build_config
from fieldlift.errors import InputError
from fieldlift.jobs.verify.findings import Finding
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import plugins_of_arm, plugins_of_environment
from fieldlift.runs.manifest import changes
from fieldlift.runs.plugin_copies import current_copies


@dataclass(frozen=True)
class NamedCode:
    names: frozenset[str]  # as a run has them, such as plugin.my-memory
    settings: Mapping[str, Any]  # the files of those that are not installed, with any secrets

    @classmethod
    def of(cls, typed: Iterable[str], settings: Mapping[str, Any]) -> Self:
        named, _ = plugins.named(",".join(typed))
        names = (name.partition("+")[0].strip().lower() for name in named.split(",") if name)
        return cls(frozenset(map(plugins.with_prefix, names)), settings)

    def moved(self, folder: Path, copy: Path) -> Self:
        """A file in the folder is run from the folder's copy, since Python writes bytecode beside it."""
        files = {}
        for name, source in self.settings.get("plugins", {}).items():
            path = Path(source)
            files[name] = str(copy / path.relative_to(folder)) if path.is_relative_to(folder) else source
        return replace(self, settings={**self.settings, "plugins": files})

    def added_to(self, saved: Config) -> Config:
        """A study's runs differ, so each takes only the arguments that its environment has."""
        settings = dict(self.settings)
        known = {*saved.env_args, *saved.env_class.Settings.model_fields}
        for table in ("env_args", "env_secrets"):
            settings[table] = {
                name: value for name, value in settings.get(table, {}).items() if name in known
            }
        config = build_config(saved.model_dump(), settings)
        if changed := changes(saved, config):
            raise InputError(f"A run is checked as it was, but {'; '.join(changed)}. Drop that --env-arg.")
        return config

    def missing(self, needed: Iterable[str]) -> list[str]:
        return [name for name in needed if name not in self.names]


def plugins_of_run(config: Config) -> list[str]:
    of_arms = (name for arm in config.arms for name in plugins_of_arm(arm))
    return list(dict.fromkeys([*plugins_of_environment(config), *of_arms]))


def check_copies(folder: RunFolder, config: Config, shown_as: Path, code: NamedCode) -> Iterator[Finding]:
    """Hash the folder's copy of each plug-in. `shown_as` is the folder's path as the user gave it."""
    copies = {copy.name: copy for copy in current_copies(folder, config.plugin_revisions.values())}
    for name in plugins_of_run(config):
        copy = copies.get(name)
        if copy is None:
            yield Finding("not_checked", f"The source of {name}: the folder has no copy of it.")
        elif not copy.is_exact:
            files = ", ".join([*copy.masked, *copy.left_out][:5])
            text = f"The copy of {name} can't be matched to its hash, since these are masked or left out:"
            yield Finding("not_checked", f"{text} {files}.")
        elif not copy.is_intact(folder):
            yield Finding("failed", f"The copy of {name} in {copy.place} is not the code that the run used.")
        else:
            yield Finding("checked", f"The copy of {name} has the hash that the run recorded.")
        if copy and copy.is_exact and copy.defines and code.missing([name]):
            flag = shlex.join(["--plugin", f"{shown_as / copy.place / copy.files[0]}:{copy.defines}"])
            yield Finding("not_checked", f"{name} was not run. If you have read it and trust it, add:", flag)
