"""A transfer's results as a report, with its tables and figures."""

from collections.abc import Mapping
from functools import partial

from matplotlib.figure import Figure

from fieldlift.analysis.document import Document, Drawing, Report, ReportTable
from fieldlift.analysis.provenance import parity_in_brief, parity_of_each, setup_of_each
from fieldlift.analysis.render.figures import COLOURS, INK, lift_axis
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.wording import interval_of, metric_label, unverified_prefix, with_interval
from fieldlift.runs.manifest import Manifest

TABLES, FIGURES = ("matrix", "readers"), ("matrix", "sizes")
TICK_SPACE = 1.3  # the ratio between two sizes whose labels do not overlap
DODGE = 1.02  # so that error bars at the same size do not overlap
EPISODES = "To browse a reader's episodes, run `fieldlift report` on its folder under readers/."
INTERVALS = "The intervals are paired, and are not corrected for multiple comparisons."
ABOUT_MATRIX = (
    "The lift that each field gives each reader over having no field, in percentage points, with its 95% "
    f"interval and the share of tasks that retrieved a note. {INTERVALS}"
)
ABOUT_SIZES = (
    "Each reader's lift over having no field, against the field's size, with 95% intervals. Each line ends "
    f"at its field's full size, and lines are moved slightly apart so that all can be seen. {INTERVALS}"
)


def transfer_report(results: Row, manifests: Mapping[str, Manifest]) -> Report:
    figures = {"matrix": Drawing(partial(draw_matrix, results=results), ABOUT_MATRIX)}
    if any(cell["size"] for cell in results["cells"]):
        figures["sizes"] = Drawing(partial(draw_sizes, results=results), ABOUT_SIZES)
    readers = [
        {"reader": name, "model": results["models"][name], "success_with_no_field": success}
        for name, success in results["baselines"].items()
    ]
    document = Document.of(
        results,
        results=[_matrix(results)],
        parity=parity_of_each(results["parity"]),
        details=[*(_reader_table(results, reader) for reader in results["baselines"]), EPISODES],
        setup=setup_of_each(manifests),
        csv={"matrix": results["cells"], "readers": readers},
        figures=figures,
        figure_notes=parity_in_brief(text.split()[0] for text in results["parity"].values()),
    )
    return Report(results, document)


def _matrix(results: Row) -> ReportTable:
    rows: dict[str, list[str]] = {cell["field"]: [cell["field"]] for cell in results["cells"]}
    for cell in results["cells"]:
        rows[cell["field"]].append(f"{with_interval(cell['lift'])}, {cell['retrieval_rate']:.0%}")
    caption = (
        f"{unverified_prefix(results['unverified'])}Lift over having no field, in percentage points (95% "
        "interval), and the share of tasks that retrieved a note. Each row is a field and each column is "
        "the model that read it. The intervals are not corrected for multiple comparisons."
    )
    return ReportTable("matrix", caption, ["field", *results["baselines"]], list(rows.values()))


def _reader_table(results: Row, reader: str) -> ReportTable:
    rows = [
        [
            cell["field"] if cell["against_own"] else f"{cell['field']} (own field)",
            f"{cell['deposits']:.0f}",
            f"{cell['retrieval_rate']:.1%}",
            f"{cell['success']:.1%}",
            with_interval(cell["against_own"]),
            with_interval(cell["against_scripted"]),
        ]
        for cell in results["cells"]
        if cell["reader"] == reader
    ]
    metric = metric_label(results["metric"])
    header = ["field", "deposits", "retrieved", metric, "minus own field", "minus scripted field"]
    no_field = ["none", "0", "", f"{results['baselines'][reader]:.1%}", "", ""]
    caption = f"Reader {reader} ({results['models'][reader]}). Differences are in points (95% interval)."
    return ReportTable("readers", caption, header, [no_field, *rows])


def draw_matrix(figure: Figure, results: Row) -> None:
    cells = {(cell["field"], cell["reader"]): cell for cell in results["cells"] if cell["size"] is None}
    fields, readers = list(dict.fromkeys(field for field, _ in cells)), list(results["baselines"])
    lifts = [[cells[field, reader]["lift"].mean_pp for reader in readers] for field in fields]
    reach = max(5, *(abs(lift) for row in lifts for lift in row))
    figure.set_size_inches(4.5 + 2.2 * len(readers), 1.8 + 0.75 * len(fields))
    axes = figure.subplots()
    image = axes.imshow(lifts, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    for (field, reader), cell in cells.items():
        lift, whose = cell["lift"], ", own field" if cell["against_own"] is None else ""
        words = f"{lift.mean_pp:+.1f}{whose}\n{interval_of(lift)}\n{cell['retrieval_rate']:.0%} retrieved"
        x, y = readers.index(reader), fields.index(field)
        colour = "white" if abs(lift.mean_pp) > 0.6 * reach else INK
        axes.text(x, y, words, ha="center", va="center", size=9, color=colour)
    axes.set_xticks(range(len(readers)), readers)
    axes.set_yticks(range(len(fields)), fields)
    axes.set(xlabel="reader", ylabel="field")
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label="lift (points)")


def _error_bar(lift: Lift) -> tuple[float, float]:
    low, high = lift.t_ci_pp or (lift.mean_pp, lift.mean_pp)
    return lift.mean_pp - low, high - lift.mean_pp


def draw_sizes(figure: Figure, results: Row) -> None:
    figure.set_figwidth(max(7, 4.5 * len(results["baselines"])))
    panels = figure.subplots(1, len(results["baselines"]), sharey=True, squeeze=False)[0]
    for axes, reader in zip(panels, results["baselines"], strict=True):
        cells = [cell for cell in results["cells"] if cell["reader"] == reader and cell["kind"] != "scripted"]
        for number, author in enumerate(dict.fromkeys(cell["writer"] for cell in cells)):
            line = sorted((c for c in cells if c["writer"] == author), key=lambda c: c["deposits"])
            axes.errorbar(
                [max(cell["deposits"], 1) * DODGE**number for cell in line],
                [cell["lift"].mean_pp for cell in line],
                list(zip(*(_error_bar(cell["lift"]) for cell in line), strict=True)),
                fmt="o-" if author else "s--",
                color=COLOURS[number % len(COLOURS)] if author else INK,
                capsize=3,
                label=author or "curated (oracle)",
            )
        lift_axis(axes)
        axes.set(xscale="log", xlabel="deposits in the field (log scale)")
        axes.set_title(f"reader: {reader}", loc="left")
        ticks = sorted({cell["size"] for cell in cells if cell["size"]})
        largest = round(max(cell["deposits"] for cell in cells))
        if largest > TICK_SPACE * max(ticks, default=0):
            ticks.append(largest)
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    panels[0].set_ylabel("lift over no field (points)")
    panels[0].legend(title="field")
