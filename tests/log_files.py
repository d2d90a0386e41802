"""Synthetic logs for the tests of `fieldlift stats`."""

import csv

from tests.helpers import cli

COLUMNS = ("--column", "arm=method", "--column", "task=id", "--column", "success=ok", "--baseline", "plain")
SEEDED = ("--column", "seed=seed")
# Of 30 tasks, the memory gains 5 and loses 1.
PLAIN = [0] * 5 + [1] + [1] * 10 + [0] * 14
MEMORY = [1] * 5 + [0] + [1] * 10 + [0] * 14


def run_of(method, outcomes, first=1, **more):
    return [{"method": method, "id": id, "ok": ok, **more} for id, ok in enumerate(outcomes, first)]


def two_arms(**more):
    return [*run_of("plain", PLAIN, **more), *run_of("memory", MEMORY, **more)]


def saved(folder, rows):
    with (folder / "log.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "log.csv"


def stats(folder, rows, *flags):
    return cli("stats", saved(folder, rows), *COLUMNS, *flags)


def figures(result):
    (lift,) = result.json()["lifts"]
    return lift["pairs"], lift["gained"], lift["lost"], round(lift["mean_pp"], 2), lift["mcnemar_p"]


def notes(result):
    return " ".join(result.json()["notes"])


def refusal(result):
    assert (result.code, result.out) == (2, "")
    return result.err


RIGHT = (30, 5, 1, 13.33, 0.21875)
