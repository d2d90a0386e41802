"""A study's stamps, notes and warnings. One that holds for only some cells says for which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fieldlift.analysis.roles import mixed_role_models
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.study.cells import CellResults, scopes, short_values
from fieldlift.analysis.study.folder import CellRecord
from fieldlift.config.study import short_label


class Caveats:
    def __init__(self, cells: Sequence[CellResults], values: Sequence[Mapping[str, str]]) -> None:
        self.cells = cells
        self.values = values

    def stamps(self) -> list[Stamp]:
        stamps = []
        if missing := sum(cell.manifest is None for cell in self.cells):
            stamps.append(
                f"Incomplete study: {missing} of {len(self.cells)} cells have no result, and the correction "
                "for multiple comparisons counts only the others."
            )
        done = [number for number, cell in enumerate(self.cells) if cell.manifest]
        found = scopes([self.cells[n].stamps for n in done], [self.values[n] for n in done])
        of_cells = dict.fromkeys(stamp for number in done for stamp in self.cells[number].stamps)
        scoped = [
            each.about(f"For {found[each]}", "In some cells") if found[each] else each for each in of_cells
        ]
        return [*map(Stamp, stamps), *self._mixed_versions(), *scoped]

    def _mixed_versions(self) -> Iterator[Stamp]:
        """An edited method can be run again in one cell and not in the others."""
        revisions = defaultdict(set)
        configs = [cell.manifest.config for cell in self.cells if cell.manifest]
        for config in configs:
            methods = {arm.kind_name for arm in config.arms}
            for name in methods & config.plugin_revisions.keys():
                revisions[name].add(config.plugin_revisions[name])
        for name, found in sorted(revisions.items()):
            if len(found) > 1:
                mixed = f"Mixed versions: the cells ran {len(found)} versions of the code of {name}"
                yield Stamp(
                    f"{mixed}, so its rows are not of one method. To use one version, give the study --redo "
                    f"{name}.",
                    brief=f"{mixed}.",
                )

    def warnings(self) -> list[str]:
        # A parity error ends with its reason, after the details of each difference.
        errors = [[cell.error.split("\n\n")[-1]] if cell.error else [] for cell in self.cells]
        of_cells = scopes(errors, self.values) | scopes([cell.warnings for cell in self.cells], self.values)
        asked = [(cell.manifest.config, cell.roles) for cell in self.cells if cell.manifest]
        return [*_scoped(of_cells), *mixed_role_models(asked)]

    def notes(self, left_out: Sequence[CellRecord]) -> list[str]:
        of_cells = scopes([cell.notes for cell in self.cells], self.values)
        return [*_on_left_out(left_out), *_scoped(of_cells)]


def _scoped(found: Mapping[str, str]) -> list[str]:
    return [f"For {scope}: {text}" if scope else text for text, scope in found.items()]


def _on_left_out(left_out: Sequence[CellRecord]) -> Iterator[str]:
    if names := "; ".join(map(short_label, short_values([cell.settings for cell in left_out]))):
        yield (
            f"These cells were run, and later left out of the grid: {names}. The correction does not count "
            "them. If their results played a part in that, the p-values are too small."
        )
