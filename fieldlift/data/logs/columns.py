"""Find the columns of a log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fieldlift.data.logs.outcomes import is_outcome
from fieldlift.data.rate_columns import SEED
from fieldlift.data.tables.cells import TableError
from fieldlift.data.tables.table import Table, normalize, read_table

FIELDS = ("arm", "task", "success", "seed", "order")
# `step` and `index` are absent, because they often count an episode's actions or a data set's rows.
ORDER = re.compile(r"((task|stream) )?(position|order)")
USAGE = (
    "Pass --column arm=NAME --column task=NAME --column success=NAME. If each row is a whole run, pass "
    "--column seed=NAME in place of the task."
)


@dataclass(frozen=True)
class Columns:
    """The columns' indices. Without `task`, each row holds the success rate of a whole run."""

    arm: int
    success: int
    task: int | None = None
    seed: int | None = None
    order: int | None = None
    by: tuple[int, ...] = ()

    @property
    def fields(self) -> dict[str, int]:
        return {name: at for name in FIELDS if (at := getattr(self, name)) is not None}

    def unused(self, table: Table) -> list[int]:
        return [at for at in range(table.width) if at not in (*self.fields.values(), *self.by)]


def read_columns(
    path: Path, given: Mapping[str, str], by: Sequence[str], encoding: str | None
) -> tuple[Table, Columns]:
    named = {"arm": "arm", "success": "success", **given}
    wanted = {normalize(name) for name in (*named.values(), *by) if not name.isdecimal()}
    table = read_table(path, lambda cells: len(wanted & set(map(normalize, cells))), encoding)
    if not table.rows:
        raise TableError("there are no rows below the header.")
    found = {name: table.find(f"--column {name}={column}", column) for name, column in given.items()}
    groups = tuple(table.find(f"--by {column}", column) for column in by)
    if not table.header and "success" in found and not is_outcome(table.rows[0].at(found["success"])):
        table = replace(table, header=table.rows[0].cells, rows=table.rows[1:])
    by_heading = {"arm": re.compile("arm"), "success": re.compile("success")}
    for name, heading in (by_heading | ({"order": ORDER} if "task" in given else {"seed": SEED})).items():
        matches = [at for at, text in enumerate(table.header) if heading.fullmatch(normalize(text))]
        if name not in found and len(matches) == 1 and matches[0] not in groups:
            found[name] = matches[0]
        elif name not in found and name != "order":
            raise TableError(f"the {name} column is not known. {USAGE} {table.describe()}")
    if "order" in found and "task" not in found:
        raise TableError("--column order gives the order of the tasks, so it needs --column task.")
    # A task's number may also be its place in the order.
    used = [*(at for name, at in found.items() if name != "order"), *groups]
    if twice := [at for at in used if used.count(at) > 1]:
        raise TableError(f"{table.name(twice[0])} is given for two purposes. {table.describe()}")
    return table, Columns(**found, by=groups)
