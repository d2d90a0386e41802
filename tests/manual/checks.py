"""Check a command without running it."""

import re
import tomllib
from inspect import getargs
from pathlib import Path

import typer

from fieldlift.cli import _with_ray_default, app
from fieldlift.cli.flags import given_settings, settings_from
from fieldlift.config.loading import build_config
from fieldlift.config.study import is_study, read_study
from tests.manual.pages import ROOT

PROGRAM = typer.main.get_command(app)
FUNCTIONS = {each.name or each.callback.__name__: each.callback for each in app.registered_commands}
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
TARGETS = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
STARTS_RUNS = ("run", "study", "transfer")


def check_names(text):
    """Check the command and the flags of a text that starts with `fieldlift`. It may have placeholders."""
    words = text.split()[1:]
    command = PROGRAM
    if words and re.fullmatch("[a-z]+", words[0]):
        assert words[0] in PROGRAM.commands, f"`{text}`: there is no command {words[0]}"
        command = PROGRAM.commands[words[0]]
    known = {
        "--help",
        "--help-all",
        *(flag for each in command.params for flag in [*each.opts, *each.secondary_opts]),
    }
    unknown = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) - known
    assert not unknown, f"`{text}`: there is no {', '.join(unknown)}"


def check_other(words):
    """Check what this repository can know about another program's command."""
    program, *arguments = words
    if program == "make":
        targets = {word for word in arguments if re.fullmatch(r"\w[\w-]*", word)}
        assert targets <= set(TARGETS), f"the Makefile has no {targets - set(TARGETS)}"
    for extras in re.findall(r"(?:\.|fieldlift)\[(.*?)\]", " ".join(arguments)) if program == "pip" else ():
        unknown = set(extras.split(",")) - EXTRAS.keys()
        assert not unknown, f"there is no extra {unknown}"
    for path in re.findall(r"(?<!\S)(?:scripts|examples)/[\w/.-]+", " ".join(words)):
        assert (ROOT / path).exists(), f"there is no {path}"


def outside_needs(arguments):
    """Check a `fieldlift` command with the real parser, and return what it needs that a test lacks."""
    if not arguments or arguments[0].startswith("-") or {"--help", "--help-all"} & set(arguments):
        check_names(" ".join(["fieldlift", *arguments]))
        return []
    name, *rest = _with_ray_default(arguments)
    assert name in PROGRAM.commands, f"there is no command {name}"
    given = PROGRAM.commands[name].make_context(name, rest).params
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}
    needs = [need for config in _configs(name, given) for need in _needs_of(config)]
    if given.get("wandb") or given.get("ray") not in (None, "local"):
        needs.append("a server")
    return needs


def _configs(name, given):
    declared = getargs(FUNCTIONS[name].__code__).args
    flags = {key: value for key, value in given.items() if key not in declared}
    source = given.get("config") or given.get("source")
    if name == "study" or (name == "plan" and source and is_study(source)):
        return [cell.config for cell in read_study(source, given_settings(flags)).cells]
    settings = settings_from(source, flags)
    if name == "transfer":
        models = f"{given['writers']},{given['readers']}".split(",")
        return [build_config(settings, {"model": model}) for model in models]
    return [build_config(settings)] if name in ("run", "plan") else []


def _needs_of(config):
    models = [config, *config.separate_models.values()]
    yield from (f"the model {each.model}" for each in models if not each.scripted)
    if any(config.is_semantic(arm) or arm.kind_name == "mem0" for arm in config.arms):
        yield "an embedding model"
    if config.env == "alfworld":
        yield "ALFWorld's games"
    for setting in ("dataset", "train_dataset", "book", "field", "inspect_task"):
        path = getattr(config, setting, None)
        if path and not Path(path.partition("@")[0]).exists():
            yield f"the data {path}"
