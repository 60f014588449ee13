"""The reports that set classifications side by side: `evaluate`, `chooseclasses` and `searchdesigns`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection

from ..tables.data import Columns
from ..tables.palettes import CLASSES, NO_VALUE
from . import charts
from .classification import SCORE_HEADS, SCORES_EXPLAINED
from .page import Cell, Page, Picture, heat

if TYPE_CHECKING:
    from ..geodemographics.evaluation import Evaluation
    from ..tables.categories import Classes

MOST_TABLED = 60
MOST_LABELS = 40


def _trade_off(
    sed: np.ndarray, clustered: np.ndarray, names: Sequence[Any], front: np.ndarray, caption: str
) -> Picture:
    with charts.chart("Clustered %", "SED", width=7.5, height=4.4) as axes:
        axes.plot(clustered[~front], sed[~front], "o", color=NO_VALUE if front.any() else charts.INK)
        order = np.flatnonzero(front)[np.argsort(clustered[front])]
        axes.plot(clustered[order], sed[order], "o-", color=charts.INK)
        for index in np.flatnonzero(np.isfinite(sed) & (front | (len(sed) <= MOST_LABELS))).tolist():
            axes.annotate(str(names[index]), (clustered[index], sed[index]), xytext=(4, 4), textcoords="offset points")
        axes.margins(0.08)
        return charts.finish(axes, caption)


def evaluation_report(
    layer: str, found: Sequence[Evaluation], reference: Classes | None, settings: Mapping[str, Any]
) -> bytes:
    page = Page(f"Classifications of {layer}, scored", SCORES_EXPLAINED)
    heads = SCORE_HEADS | {"classes": "Classes", "smallest": "Smallest", "largest": "Largest"}
    if reference:
        heads |= {"matching": "Matching", "adjusted_rand": "Adjusted Rand"}
    page.table(
        ["Field", *heads.values()], [[f"{n}. {e.field}", *(e.scores[k] for k in heads)] for n, e in enumerate(found, 1)]
    )
    if reference:
        page.text(
            "Matching counts the areas on the best one-to-one pairing of classes with the reference's. Like the "
            "adjusted Rand index, it measures agreement, and says nothing of quality."
        )
    sed, clustered = (np.array([each.scores[key] for each in found]) for key in ("sed", "clustered"))
    if len(found) > 1 and np.isfinite(sed).all():
        caption = "Numbered as in the table. Lower and further right is better."
        page.pictures(_trade_off(sed, clustered, range(1, len(found) + 1), np.zeros(len(found), bool), caption))
    page.section(
        "Class by class",
        "A join is a pair of neighbours in one class. p is the chance of so many, were the classes shuffled.",
    )
    for each in found:
        rows = list(zip(each.classes.names, *each.joins.values()))
        page.table(
            ["Class", "Areas", "Joins", "Expected", "z", "p"], rows, folded=f"{each.field}: sizes and join counts"
        )
        if reference and each.cross_table is not None and max(each.cross_table.shape) <= MOST_TABLED:
            cells = [
                [name, *(heat(count, count / max(row.sum(), 1)) for count in row)]
                for name, row in zip(each.classes.names, each.cross_table)
            ]
            page.table(["", *reference.names], cells, folded=f"{each.field}: against the reference's classes")
    return page.render(settings)


def _curve(counts: np.ndarray, values: np.ndarray, label: str, best: int, caption: str) -> Picture:
    with charts.chart("Classes", label, width=3.6, height=2.8) as axes:
        axes.axvline(best, color=CLASSES[2], linewidth=6)
        axes.plot(counts, values, "o-", color=charts.INK, markersize=4)
        axes.locator_params(axis="x", integer=True)
        return charts.finish(axes, caption)


def _clustergram(dots: Columns, flows: Columns) -> Picture:
    with charts.chart("Classes", "Class mean on the first principal component", width=9, height=4.4) as axes:
        lines = [
            [(count, before), (count + 1, after)]
            for count, before, after in zip(flows["classes"], flows["height"], flows["next_height"])
        ]
        axes.add_collection(LineCollection(lines, linewidths=0.3 * flows["share"], color=CLASSES[0], alpha=0.8))
        axes.scatter(dots["classes"], dots["height"], 7 * dots["share"], charts.INK, zorder=2)
        axes.locator_params(axis="x", integer=True)
        return charts.finish(
            axes, "Clustergram (Schonlau 2002): a dot for each class, and lines for the areas that pass between them"
        )


def choice_report(
    layer: str, columns: Columns, reason: str, dots: Columns, flows: Columns, settings: Mapping[str, Any]
) -> bytes:
    counts = columns["classes"]
    best = int(counts[columns["suggested"]][0])
    page = Page(
        f"How many classes for {layer}?",
        f"{reason} It is a place to start: the best number is the one whose classes you can name and use.",
    )
    page.headlines({"classes suggested": best})
    page.pictures(
        _curve(counts, columns["sed"], "SED", best, "Fit: lower is better"),
        _curve(counts, columns["gain"], "% of variance explained", best, "What the last class adds"),
        _curve(counts, columns["stability"], "Adjusted Rand", best, "Stability between random halves"),
        _curve(counts, columns["same_links"], "Same-class links", best, "Cohesion"),
    )
    page.pictures(_clustergram(dots, flows))
    page.section("Scores", SCORES_EXPLAINED)
    heads = {"classes": "Classes"} | SCORE_HEADS
    heads |= {"gain": "Last class adds, %", "stability": "Stability", "stable": "Stable", "smallest": "Smallest class"}
    page.table(
        list(heads.values()),
        [[Cell(columns[k][i], strong=count == best) for k in heads] for i, count in enumerate(counts)],
    )
    return page.render(settings)


def search_report(title: str, columns: Columns, settings: Mapping[str, Any]) -> bytes:
    best = int(columns["chosen"].argmax())
    page = Page(title, SCORES_EXPLAINED)
    page.headlines(
        {
            "trials": len(columns["trial"]),
            "on the Pareto front": columns["pareto"].sum(),
            "is chosen": f"Trial {best + 1}",
        }
    )
    caption = "The line joins the Pareto front: the trials that no other beats on both scores."
    page.pictures(
        _trade_off(columns["sed"], columns["clustered"], columns["trial"].tolist(), columns["pareto"], caption)
    )
    page.text(
        f"The chosen design, {columns['settings'][best]}, is the nearest to having both of the front's best scores."
    )
    heads = SCORE_HEADS | {"seconds": "Seconds", "pareto": "On the front"}
    rows = [
        [
            f"{i + 1}. {columns['settings'][i].replace(';', '; ')} {columns['problem'][i]}",
            *(columns[key][i] for key in heads),
        ]
        for i in np.lexsort([columns["sed"], ~columns["pareto"]])
    ]
    page.table(["Trial", *heads.values()], rows)
    return page.render(settings)
