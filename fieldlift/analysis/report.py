"""Assemble a run's report from the registered sections."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fieldlift.analysis.caveats import advise, notes_on, stamps_for, title_of
from fieldlift.analysis.document import Block, Document, Linked, Report, ReportTable, Verbatim
from fieldlift.analysis.figures.registry import run_figures
from fieldlift.analysis.lift_chart import by_label
from fieldlift.analysis.loading import Run
from fieldlift.analysis.provenance import parity_blocks, parity_sentence, setup_of
from fieldlift.analysis.sections.base import Section
from fieldlift.analysis.sections.main_results import MainResults
from fieldlift.analysis.sections.registry import section_classes
from fieldlift.config.loading import as_toml
from fieldlift.config.model_settings import SCRIPTED
from fieldlift.field import BASELINE
from fieldlift.runs.starting_fields import field_warnings

ON_THE_STUDY = "Its verdicts can be more cautious, since it corrects for the number of lifts in all its runs."


def run_report(run: Run, study_page: str = "") -> Report:
    """`study_page` is the path of the page of the study that the run is a cell of."""
    config, results, parity = run.manifest.config, run.results, run.status.parity
    sections = [kind.of(run) for kind in section_classes()]
    data: dict[str, Any] = {
        "title": title_of(config, results),
        "stamps": stamps_for(run.manifest, results, run.status),
        "notes": [*notes_on(run), *_missing_comparisons(run), *_other_baseline(run)],
        "warnings": warnings_on(run),
        "unverified": bool(run.status.unmet),
        "view": run.view,
        "parity": parity,
        "seeds": results.seeds,
        "tasks": results.tasks,
        "metric": results.metric,
        **{section.name: section.data for section in sections if section.in_json},
        "config": config.model_dump(mode="json"),
    }
    main = MainResults.of(run)
    shown = [section for section in sections if section.applies()]
    verdict_first = sorted(shown, key=lambda section: section.place != "verdict")

    def blocks_at(place: str) -> list[Block]:
        return [block for section in shown if section.place == place for block in _blocks_of(section)]

    document = Document.of(
        data,
        parent=_link_to_study(study_page) if study_page else "",
        arms=by_label(row["arm"] for row in main.data),
        verdict=blocks_at("verdict"),
        chart=main.chart(),
        results=blocks_at("results"),
        changes=blocks_at("changes"),
        parity=parity_blocks(run),
        details=blocks_at("details"),
        setup=[*setup_of(run.manifest), Verbatim("All settings, as a config file", as_toml(config))],
        summary=[*(block for each in verdict_first for block in each.summary()), parity_sentence(run)],
        csv={name: rows for section in shown for name, rows in section.csv().items()},
        figures=run_figures(run),
        figure_notes=[f"Parity ({parity.comparison}): {parity.overall}."] if parity else [],
    )
    return Report(data, document)


def _link_to_study(page: str) -> Linked:
    return Linked(("This run is part of ", ""), ("a study", page), (f". {ON_THE_STUDY}", ""))


def _blocks_of(section: Section[Any]) -> Iterator[Block]:
    """A table may be copied into a paper alone, so it says if its lifts are not over the chosen baseline."""
    view = section.run.view
    differs = view.baseline != BASELINE and not section.follows_baseline
    remark = f"Lifts here are over {section.no_memory}, and not over {view.baseline_label}."
    for block in section.blocks():
        if differs and isinstance(block, ReportTable) and _has_lifts(block):
            block = replace(block, caption=f"{block.caption} {remark}")
        yield block


def _has_lifts(table: ReportTable) -> bool:
    texts = [table.caption, *table.header, *(row[0] for row in table.rows)]
    return any("lift" in text.lower() for text in texts)


def _other_baseline(run: Run) -> Iterator[str]:
    if run.view.baseline != BASELINE and BASELINE in run.results.arms:
        yield (
            f"The main table, the lift statistics and the partial scores compare with "
            f"{run.view.baseline_label}. The verdicts and every other table compare with {BASELINE}."
        )


def _missing_comparisons(run: Run) -> Iterator[str]:
    floor_agent = run.manifest.config.profile.floor_agent.removeprefix(SCRIPTED)
    nested = {floor_agent: (run.folder.floor, run.floor), "look-up": (run.folder.lookup, run.lookup)}
    for agent, (path, results) in nested.items():
        if path.exists() and results is None:
            yield (
                f"The scripted {agent} agent's result is not shown, because its run is unfinished or failed. "
                "No lift depends on it."
            )


def warnings_on(run: Run) -> list[str]:
    config = run.manifest.config
    from_sections = [warning for kind in section_classes() for warning in kind.of(run).warnings()]
    from_setup = [
        *run.manifest.warnings,
        *run.folder.migration_warnings(),
        *field_warnings(config, run.fields),
    ]
    return [*from_setup, *advise(config, run.results), *from_sections]
