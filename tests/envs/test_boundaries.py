"""No module outside an environment's folder names that environment's settings."""

import ast
import re
from pathlib import Path

import fieldlift
from fieldlift.config.catalogue import ENV_SETTINGS
from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.settings import flag_name

PACKAGE = Path(fieldlift.__file__).parent
KNOWS_OLD_RUNS = "runs/migrate.py"
# The variables through which code reads a run's settings.
HOLDERS = re.compile(r"(^|[._])(config|settings|asked|run|old|new|reader|shared|given|values)$")
# Where else a name may stand, by the start of a module's path.
ELSEWHERE = {
    # Every command that reads a file has these options.
    "columns": ("data/", "jobs/stats/"),
    "encoding": ("data/", "textfile.py"),
    # The readers that several environments share give advice on these flags.
    "dataset_config": ("data/",),
    "dataset_split": ("data/",),
    # These are other things with the same name: a group of arms, a kind of sharing, a sample argument,
    # a report's names for arms, and a log's column.
    "drift": ("field/arms/", "analysis/sections/drift.py"),
    "world": ("envs/", "config/donors.py", "resolve/donors.py", "analysis/stats/qualified.py"),
    "labels": ("models/tools/sample.py", "config/view.py"),
    "dataset": ("data/logs/columns.py",),
}
# The command line's help may mention a flag. These modules hold such text, and must not read the setting.
HELP = (
    "cli/help.py",
    "cli/listing.py",
    "config/memory_settings.py",
    "field/arms/arm.py",
    "models/scripted.py",
)


def owners(name):
    """Return the folders of the environments that have this setting, and the module that declares it."""
    users = [env for env in ENVIRONMENTS.values() if name in env.Settings.model_fields]
    folders = ["/".join(env.__module__.split(".")[1:3]) + "/" for env in users]
    return (*folders, ENV_SETTINGS[name].__module__.removeprefix("fieldlift.").replace(".", "/"))


def named_in(source, names, in_flags=True):
    """Yield each name that is read from some settings, is used as a key, or is given as a flag."""
    flags = {flag_name(name): name for name in names if in_flags}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in names and HOLDERS.search(ast.unparse(node.value)):
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from {node.value} & names
            yield from (flags[flag] for flag in re.findall(r"--[\w-]+", node.value) if flag in flags)


def test_the_search_finds_each_way_of_naming_a_setting():
    source = "self.config.bursts; values.get('book'); print('Give --win-rate.'); table.labels; 'a book'"
    assert set(named_in(source, set(ENV_SETTINGS))) == {"bursts", "book", "win_rate"}


def test_only_an_environments_own_folder_names_its_settings():
    allowed = {name: (*owners(name), *ELSEWHERE.get(name, ()), KNOWS_OLD_RUNS) for name in ENV_SETTINGS}
    allowed["family"] = allowed["bursts"]  # an axis of delivery's keys
    found = []
    for file in PACKAGE.rglob("*.py"):
        path = file.relative_to(PACKAGE).as_posix()
        names = named_in(file.read_text(), set(allowed), in_flags=path not in HELP)
        found += [f"{path}: {name}" for name in names if not path.startswith(allowed[name])]
    assert found == []
