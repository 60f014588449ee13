"""The report of `predict`."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..graphs.graph import Graph
from ..graphs.study import Study
from ..learning.agreement import cross_table
from ..prediction.model import PredictionModel
from ..prediction.validation import Folds, Validation, errors, morans_i, score
from ..tables.data import Table
from ..tables.palettes import DIVERGING, NO_VALUE, SEQUENTIAL, shade
from . import charts
from .page import Cell, Page, heat, show

SHOWN_VARIABLES = 20
MOST_DOTS = 5000
CLEAR_GAIN = 0.005


def _scores(page: Page, folds: Folds, graph: Graph, validations: Mapping[str, Validation], measure: str) -> None:
    page.section(
        "Is it worth it?",
        f"The map was cut into {folds.blocks.max() + 1} blocks, dealt into {folds.count} folds. Each was predicted "
        "by a model that never saw its targets. Moran's I near 0 means that the errors hold no spatial pattern.",
    )
    scores = {name: score(each.outputs, folds.target) for name, each in validations.items()}
    rows: list[list[object]] = []
    for name, each in validations.items():
        missed = errors(each.outputs, folds.target)
        size = np.sqrt(np.square(missed).mean())
        rows.append([Cell(name, strong=not rows), scores[name], size, *morans_i(graph, missed)])
    page.table(["Method", f"Held-out {measure}", "Root mean square error", "Moran's I of the errors", "p"], rows)
    (chosen, ours), *others = scores.items()
    rival, theirs = max(others, key=lambda pair: pair[1])
    verdict = (
        "about as well as" if abs(ours - theirs) < CLEAR_GAIN else "better than" if ours > theirs else "worse than"
    )
    page.text(f"On these data, {chosen} predicts {verdict} {rival}: {ours:.3f} against {theirs:.3f}.")


def _errors(page: Page, study: Study, model: PredictionModel, folds: Folds, outputs: np.ndarray, kind: str) -> None:
    missed, shades = errors(outputs, folds.target), np.full(len(study.located), -1)
    if model.classes:
        breaks, colours = np.array([0.2, 0.4, 0.6, 0.8]), list(SEQUENTIAL)
        caption = "The probability given to the wrong classes, from pale (under 0.2) to dark (over 0.8)"
    else:
        breaks = np.array([-1.5, -0.5, 0.5, 1.5]) * missed.std()
        colours = [*DIVERGING[:2], shade("#ddcc77", 0.75), *DIVERGING[3:]]
        caption = f"Red is above the prediction and blue below: by {show(breaks[2])}, or if deep by {show(breaks[3])}"
    shades[study.usable[folds.rows]] = np.searchsorted(breaks, missed)
    page.section("Where it goes wrong", f"The errors of the {kind} predictions. Grey features have no target.")
    picture = charts.place_map(study.located, shades, [*colours, NO_VALUE], caption)
    if model.classes:
        page.pictures(picture)
        table = cross_table(folds.target, outputs.argmax(axis=1), (len(model.classes),) * 2)
        rows = [[name, *(heat(n, n / max(row.sum(), 1)) for n in row)] for name, row in zip(model.classes, table)]
        page.table(["True class, and predicted", *model.classes], rows)
        return
    step = len(outputs) // MOST_DOTS + 1
    with charts.chart("Predicted", "Observed", width=3.8, height=3.6) as axes:
        axes.plot(
            outputs[::step, 0],
            folds.target[::step],
            "o",
            color=charts.INK,
            markersize=2.5,
            mew=0,
            alpha=0.5,
            rasterized=True,
        )
        axes.axline((folds.target.mean(),) * 2, slope=1, color="#1d2330", linewidth=0.8)
        page.pictures(picture, charts.finish(axes, ""))


def prediction_report(
    study: Study,
    model: PredictionModel,
    folds: Folds,
    graph: Graph,
    fitted: np.ndarray,
    validations: Mapping[str, Validation],
    importance: np.ndarray | None,
    coefficients: Table | None,
) -> bytes:
    """`graph` and `fitted` cover the features that have a target."""
    method, measure = model.options.method, "accuracy" if model.classes else "R²"
    page = Page(
        f"Predicting {study.features.aliases.get(model.target, model.target)} in {study.features.name}",
        f"By {method}, from {len(model.fields)} variables of {len(folds.rows):,} features with a known value.",
    )
    headlines = {f"held-out {measure}": score(validations[method].outputs, folds.target)} if validations else {}
    headlines[f"{measure} on the training data"] = score(fitted, folds.target)
    headlines["Moran's I of the residuals"] = morans_i(graph, errors(fitted, folds.target))[0]
    page.headlines(headlines)
    if validations:
        _scores(page, folds, graph, validations, measure)
    _errors(
        page, study, model, folds, *((validations[method].outputs, "held-out") if validations else (fitted, "fitted"))
    )
    if importance is not None:
        page.section(
            "What it relies on",
            f"How far the held-out {measure} falls when a variable is shuffled over the map. Variables that say "
            "one thing share, or exaggerate, their importance.",
        )
        rows = [
            [study.titles[i], heat(importance[i], max(importance[i], 0) / max(importance.max(), 1e-12))]
            for i in np.argsort(-importance)
        ]
        page.table(["Variable", "Fall"], rows[:SHOWN_VARIABLES])
        if len(rows) > SHOWN_VARIABLES:
            page.table(["Variable", "Fall"], rows[SHOWN_VARIABLES:], folded=f"The other {len(rows) - SHOWN_VARIABLES}")
    if coefficients:
        page.section(
            "Coefficients", "For z-scored variables. The errors assume independent residuals: check Moran's I."
        )
        rows = [list(row) for row in zip(*coefficients.columns.values())]
        page.table(
            list(coefficients.columns), rows, folded=f"All {len(rows)}" if len(rows) > 2 * SHOWN_VARIABLES else ""
        )
    if len(model.fit.curve):
        page.pictures(charts.loss_curve(model.fit.curve, len(model.fit.curve)))
    return page.render({"TARGET": model.target, "FIELDS": ";".join(model.fields)} | model.options.flat())
