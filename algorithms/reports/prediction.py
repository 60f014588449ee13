"""The report of `predict`."""

from __future__ import annotations

import numpy as np

from ..prediction.assessment import Assessment
from ..prediction.explanation import Effect, Explanation
from ..prediction.options import GRAPH_NETWORKS, KNOWN_VALUE_METHODS
from ..prediction.regression import Regression
from ..prediction.training import Trained
from ..tables.palettes import DIVERGING, NO_VALUE, SEQUENTIAL, class_colours, shade
from . import charts
from .page import Cell, Page, Picture, heat, show

SHOWN_VARIABLES = 20
SHOWN_CLASSES = 12
MOST_DOTS = 5000
CLEAR_GAIN = 0.003
ABOVE_AND_BELOW = [*DIVERGING[:2], shade("#ddcc77", 0.75), *DIVERGING[3:]]
HEADS = {
    "score": "Score",
    "scattered_score": "Scattered features",
    "region_score": "New regions",
    "balanced_accuracy": "Balanced accuracy",
    "rmse": "Root mean square error",
    "morans_i": "Moran's I of the errors",
    "weight": "Weight in the blend",
    "region_weight": "Weight in new regions",
}


def _distance(trained: Trained, length: float) -> str:
    if not trained.layer.study.places.ground.known:
        return f"{length:.3g} map units"
    return f"{length / 1000:,.1f} km" if length >= 1000 else f"{length:.3g} m"


def _short(value: float, _position: float) -> str:
    """An axis's label, with thousands as k and millions as M."""
    unit, mark = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e4 else (1, "")
    return f"{value / unit:g}{mark}"


def _verdict(scores: dict[str, float], method: str) -> str:
    """Whether the network, or else the chosen method, did better than the best of the simpler ones."""
    subject = "Attention" if method == "Auto" else method
    simpler = {name: value for name, value in scores.items() if name not in (subject, method)}
    rival = max(simpler, key=simpler.__getitem__)
    ours, theirs = scores[subject], simpler[rival]
    word = "about as well as" if abs(ours - theirs) < CLEAR_GAIN else "better than" if ours > theirs else "worse than"
    name = "the graph network (Attention) on its own" if method == "Auto" else subject
    return f"On these data, {name} predicts {word} {rival.replace('The ', 'the ')}: {ours:.3f} against {theirs:.3f}."


def _scores(page: Page, trained: Trained, assessment: Assessment, measure: str) -> None:
    table, method = assessment.table, trained.model.options.method
    wanted, scattered, regional = (_distance(trained, length) for length in assessment.remoteness)
    matched = "There is nothing to fill in, so the score is that for scattered features."
    if np.isfinite(assessment.remoteness[0]):
        matched = f"The features to be predicted are typically {wanted} away, and the score is weighted to match."
    page.section(
        "How good is it?",
        f"Each score is the {measure} for features that the model never saw, held out in two ways: scattered "
        f"over the map, typically {scattered} from known values, and as whole regions, typically {regional} from them. "
        + matched,
    )
    shown = [key for key in HEADS if key in table and not (key == "rmse" and trained.model.target.classes)]
    names = [
        f"{name} (ridge)" if name == "SLX" and method in (*GRAPH_NETWORKS, *KNOWN_VALUE_METHODS) else name
        for name in table["method"]
    ]
    rows = [
        [
            Cell(name, strong=not row),
            *(
                f"{table[key][row]:.3f}" if np.isfinite(table[key][row]) and key != "rmse" else table[key][row]
                for key in shown
            ),
        ]
        for row, name in enumerate(names)
    ]
    page.table(["Method", *(HEADS[key] for key in shown)], rows)
    page.text(_verdict(dict(zip(table["method"].tolist(), table["score"].tolist())), method))
    page.text("A Moran's I near 0 means that the errors hold no spatial pattern that is left to be learnt.")


def _diverging_map(outline: charts.Outline, values: np.ndarray, caption: str, absent: str) -> Picture:
    """A map of values about zero, which are NaN where they are `absent`."""
    breaks = np.array([-1.5, -0.5, 0.5, 1.5]) * np.nanstd(values)
    marks = [show(each) for each in breaks]
    labels = [f"under {marks[0]}", *(f"{low} to {high}" for low, high in zip(marks, marks[1:])), f"over {marks[-1]}"]
    shades = np.where(np.isnan(values), -1, np.searchsorted(breaks, values))
    return outline.map(shades, [*ABOVE_AND_BELOW, NO_VALUE], caption, [*labels, absent])


def _against_the_diagonal(x: np.ndarray, y: np.ndarray, labels: tuple[str, str], style: str, caption: str) -> Picture:
    step, few = len(x) // MOST_DOTS + 1, len(x) < 300
    with charts.chart(*labels, width=4.2, height=3.6) as axes:
        axes.plot(
            x[::step],
            y[::step],
            style,
            color=charts.INK,
            ms=4 if few else 2.5,
            mew=0,
            alpha=0.8 if few else 0.4,
            rasterized=not few,
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(_short)
        axes.axline((x.mean(), x.mean()), slope=1, color="#1d2330", linewidth=0.8)
        return charts.finish(axes, caption)


def _errors(page: Page, trained: Trained, outline: charts.Outline) -> None:
    study, classes, assessment = trained.layer.study, trained.model.target.classes, trained.assessment
    missed = np.full(len(study.located), np.nan)
    missed[study.usable[trained.rows]] = trained.errors
    page.section(
        "Where it goes wrong", f"These are the errors of the {'held-out' if assessment else 'fitted'} predictions."
    )
    if not classes:
        page.pictures(
            _diverging_map(outline, missed, "Residuals: the known value less the predicted one", "no known value")
        )
        observed = trained.observed[:, 0]
        page.pictures(
            _against_the_diagonal(
                observed - trained.errors,
                observed,
                ("Predicted", "Known"),
                "o",
                "Perfect predictions would lie on the line",
            )
        )
        return
    labels = [*(f"{low / 5:g} to {(low + 1) / 5:g}" for low in range(5)), "no known class"]
    shades = np.where(np.isnan(missed), -1, np.searchsorted([0.2, 0.4, 0.6, 0.8], missed))
    page.pictures(outline.map(shades, [*SEQUENTIAL, NO_VALUE], "The probability given to the wrong classes", labels))
    if assessment and assessment.confusion is not None and assessment.reliability is not None:
        rows = [
            [name, *(heat(n, n / max(row.sum(), 1)) for n in row)] for name, row in zip(classes, assessment.confusion)
        ]
        page.table(["True class, and predicted", *classes], rows)
        if len(assessment.reliability):
            stated, found = assessment.reliability.T
            caption = "Probabilities that can be trusted lie on the line"
            page.pictures(
                _against_the_diagonal(stated, found, ("Predicted probability", "Share that came true"), "o-", caption)
            )


def _effect(title: str, effect: Effect, classes: list[str], limits: tuple[float, float]) -> Picture:
    is_category = effect.values.dtype.kind == "U"
    x = np.arange(len(effect.values)) if is_category else effect.values
    with charts.chart("", "Probability" if classes else "Predicted", width=3.1, height=2.5) as axes:
        for line, colour in zip(effect.predicted.T, class_colours(len(classes))[:SHOWN_CLASSES] or [charts.INK]):
            axes.plot(x, line, "o" if is_category else "o-", color=colour, markersize=4 if is_category else 2.5)
        axes.xaxis.set_major_formatter(_short)
        axes.locator_params(nbins=4)
        if is_category:
            axes.set_xticks(x, [level[:8] for level in effect.values], rotation=45, ha="right", fontsize=7)
        axes.update_datalim([(x[0], limit) for limit in limits])
        axes.autoscale_view()
        axes.yaxis.set_major_formatter(_short)
        return charts.finish(axes, title)


def _variables(page: Page, trained: Trained, explanation: Explanation) -> None:
    titles, classes = trained.layer.study.features.aliases, trained.model.target.classes
    page.section(
        "What it relies on",
        "A variable's importance is how much the squared error grows when its values are shuffled over the map, as a "
        "share of the target's variance. Variables that say the same thing share their importance.",
    )
    most = max(*explanation.importance.values(), 1e-12)
    rows = [
        [titles.get(name, name), Cell(f"{value:.3f}", bar=max(value, 0) / most)]
        for name, value in explanation.importance.items()
    ]
    page.table(["Variable", "Importance"], rows[:SHOWN_VARIABLES])
    if rest := rows[SHOWN_VARIABLES:]:
        page.table(["Variable", "Importance"], rest, folded=f"The other {len(rest)}")
    page.section(
        "Each variable's effect",
        "A curve shows the average prediction when features are given each value of one variable, and keep their other "
        "values. All share one scale. They describe the model, and don't prove a cause.",
    )
    if classes:
        page.table(
            ["Class"],
            [[Cell(name, chip=colour)] for name, colour in zip(classes[:SHOWN_CLASSES], class_colours(len(classes)))],
        )
    everything = np.concatenate(
        [effect.predicted[:, :SHOWN_CLASSES].ravel() for effect in explanation.effects.values()]
    )
    limits = everything.min(), everything.max()
    pictures = [
        _effect(titles.get(name, name), effect, classes, limits) for name, effect in explanation.effects.items()
    ]
    for start in range(0, len(pictures), 3):
        page.pictures(*pictures[start : start + 3])


def _location(page: Page, trained: Trained, location: np.ndarray, outline: charts.Outline) -> None:
    classes, values = trained.model.target.classes, location[trained.layer.study.located.rows]
    page.section(
        "What location explains",
        "This is what would be predicted for an average feature if it stood in each place, so it shows the part that "
        "comes from the surroundings and not from a feature's own variables.",
    )
    if classes:
        places = {name: place for place, name in enumerate(classes)}
        shades = np.array([places.get(name, -1) for name in values.tolist()])
        page.pictures(
            outline.map(
                shades, [*class_colours(len(classes)), NO_VALUE], "Its likeliest class", [*classes, "no result"]
            )
        )
    else:
        page.pictures(
            _diverging_map(
                outline, np.ma.filled(values, np.nan), "Its prediction, less the mean over all places", "no result"
            )
        )


def prediction_report(trained: Trained, explanation: Explanation) -> bytes:
    model, features, figures = trained.model, trained.layer.study.features, trained.figures
    measure, fields = "accuracy" if model.target.classes else "R²", list(model.variables.columns())
    page = Page(
        f"Predicting {features.aliases.get(model.target.name, model.target.name)} in {features.name}",
        f"The method is {model.options.method}. It learnt from {len(trained.rows):,} features with a known value, and "
        f"from {len(fields) or 'no'} variable{'s' * (len(fields) != 1)}.",
    )
    labels = {"CV_SCORE": f"{measure} to expect", "REGION_SCORE": f"{measure} in a new region"}
    labels |= {"BASELINE_SCORE": "accuracy of the commonest class", "BALANCED_ACCURACY": "balanced accuracy"}
    if not trained.assessment:
        labels["FIT_SCORE"] = f"{measure} on the known features"
    labels["MORAN_I"] = "Moran's I of the residuals"
    page.headlines({label: figures[key] for key, label in labels.items() if key in figures})
    if trained.assessment:
        _scores(page, trained, trained.assessment, measure)
    outline = charts.Outline.of(trained.layer.study.located)
    _errors(page, trained, outline)
    if explanation.importance:
        _variables(page, trained, explanation)
    if explanation.location:
        _location(page, trained, explanation.location["location"], outline)
    if trained.coefficients:
        page.section(
            "Coefficients",
            "These are for z-scored variables. The standard errors assume independent residuals, so check Moran's I.",
        )
        rows = [list(row) for row in zip(*trained.coefficients.values())]
        page.table(
            list(trained.coefficients), rows, folded=f"All {len(rows)}" if len(rows) > 2 * SHOWN_VARIABLES else ""
        )
    if isinstance(model.predictor, Regression) and len(curve := model.predictor.curve):
        page.pictures(charts.loss_curve(curve, len(curve)))
    return page.render({"TARGET": model.target.name, "FIELDS": ";".join(fields)} | model.options.flat())
