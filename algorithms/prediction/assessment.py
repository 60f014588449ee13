"""Turns held-out outputs into calibrations, and into the scores that answer the user's question."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graphs.graph import Graph
from ..learning.agreement import cross_table
from ..tables.data import Columns, Figure
from .calibration import ERROR_QUANTILES, Calibration, Calibrations, Prediction, blend_weights
from .ensemble import Ensemble, methods_of
from .familiarity import Familiarity
from .folds import match_predictions, matching_weights
from .known import Inputs, Known
from .model import PredictionModel
from .options import KNOWN_VALUE_METHODS, PredictOptions
from .scores import balanced_accuracy, errors, morans_i, reliability, score
from .target import Target
from .validation import HeldOut


def calibrate(
    scattered: HeldOut,
    regional: HeldOut,
    known: Known,
    quantities: np.ndarray,
    familiarity: Familiarity,
    gaps: np.ndarray,
    options: PredictOptions,
) -> Calibrations:
    """`quantities` are those of the known features, and `gaps` is the remoteness of each feature to be predicted."""

    def fit(held: HeldOut) -> Calibration:
        if options.method == "Auto":
            weights = blend_weights(held.outputs.values, known.targets)
        else:  # the chosen method comes after any rivals
            weights = np.eye(held.outputs.values.shape[1])[-1]
        novelty = familiarity.novelty(quantities)
        return Calibration.fit(held.outputs, weights, quantities, novelty, known.targets, options.coverage)

    start = np.quantile(scattered.remoteness, 0.9) + 1e-9
    span = np.array([start, max(np.median(regional.remoteness), 3 * start)])
    far_share = np.interp(np.log(gaps + 1e-9), np.log(span), [0, 1]).mean() if len(gaps) else 0.0
    return Calibrations(fit(scattered), fit(regional), span, np.array(far_share))


@dataclass(frozen=True)
class Gaps:
    """The features to be predicted: how remote each is from known values, and what was predicted for it."""

    inputs: Inputs
    remoteness: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class Assessment:
    """The scores of a model and its rivals.

    `table` has a row for each method, the chosen one first. `predicted` has one for each known feature, from the
    scattered folds. `remoteness` is the median distance to known values: for the features to be predicted (or NaN), the
    scattered folds and the regions. For classes, `confusion` counts each true class by the predicted one, and
    `reliability` is as in `scores.reliability`.
    """

    table: Columns
    figures: dict[str, Figure]
    predicted: np.ndarray
    remoteness: list[float]
    confusion: np.ndarray | None
    reliability: np.ndarray | None


def _rival_prediction(values: np.ndarray, targets: np.ndarray, target: Target) -> np.ndarray:
    if target.classes:
        return values
    return target.expected(values[:, 0], np.quantile(targets - values, ERROR_QUANTILES)[None])[:, None]


def _held_out_predictions(model: PredictionModel, pair: list[HeldOut], quantities: np.ndarray) -> list[Prediction]:
    if model.options.method in KNOWN_VALUE_METHODS or not (model.calibrations and model.familiarity):
        return [model.prediction(held.outputs, quantities) for held in pair]
    novelty, ways = model.familiarity.novelty(quantities), (model.calibrations.near, model.calibrations.far)
    return [way.apply(held.outputs, quantities, novelty, model.target) for way, held in zip(ways, pair)]


def _saved_by_averaging(
    model: PredictionModel, pair: list[HeldOut], known: Known, wanted: Inputs, weights: np.ndarray
) -> dict[str, float]:
    """For each method, the share of one fit's squared error that the `wanted` features are spared.

    A held-out feature is predicted by one fit, and a gap by the mean of them all. The squared error of that mean is
    exactly the fits' own, less their variance.
    """
    if not (isinstance(model.predictor, Ensemble) and model.calibrations and len(wanted)) or model.target.classes:
        return {}
    names, both = methods_of(model.options), model.calibrations
    blends = dict(zip(names, np.eye(len(names))))
    blends[model.options.method] = both.near.weights + both.far_share * (both.far.weights - both.near.weights)
    deviations = model.predictor.deviations(wanted)[..., 0]
    missed = np.vstack([held.outputs.values[..., 0] - known.targets for held in pair])
    squared = {name: np.average((missed @ blend) ** 2, weights=weights) for name, blend in blends.items()}
    shares = {name: np.square(deviations @ blends[name]).mean() / (each + 1e-12) for name, each in squared.items()}
    return {name: min(float(share), 0.5) for name, share in shares.items()}


def assess(
    model: PredictionModel,
    pair: list[HeldOut],
    known: Known,
    observed: np.ndarray,
    quantities: np.ndarray,
    gaps: Gaps,
    graph: Graph,
) -> Assessment:
    """Score the `pair` of validations, scattered and regional. `graph` links the known features."""
    options, target = model.options, model.target
    ours = _held_out_predictions(model, pair, quantities)
    methods = {options.method: [each.values for each in ours]}
    for name in reversed(pair[0].rivals):
        label = "SLX, with the variables" if name == options.method == "SLX" and options.lags_only else name
        methods.setdefault(label, [_rival_prediction(held.rivals[name], known.targets, target) for held in pair])
    if target.classes:
        methods["The commonest class"] = [np.broadcast_to(observed.mean(axis=0), observed.shape)] * 2

    weights = matching_weights(pair[0].remoteness, pair[1].remoteness, gaps.remoteness)
    if not target.classes:
        weights = match_predictions(weights, np.concatenate([each.values[:, 0] for each in ours]), gaps.predicted)
    twice, saved = np.vstack([observed, observed]), _saved_by_averaging(model, pair, known, gaps.inputs, weights)
    rows = []
    for name, (scattered, regional) in methods.items():
        missed = errors(scattered, observed)
        scores = (
            1 - (1 - score(np.vstack([scattered, regional]), twice, weights)) * (1 - saved.get(name, 0)),
            score(scattered, observed),
            score(regional, observed),
        )
        rows.append([*scores, np.sqrt(np.square(missed).mean()), *morans_i(graph, missed)])
    names = ("score", "scattered_score", "region_score", "rmse", "morans_i", "morans_p")
    table = {"method": np.array(list(methods))} | dict(zip(names, np.array(rows).T))
    if options.method == "Auto" and model.calibrations:
        for column, way in (("weight", model.calibrations.near), ("region_weight", model.calibrations.far)):
            shares = dict(zip(methods_of(options), way.weights))
            table[column] = np.array([shares.get(name, np.nan) for name in methods])

    by_name = dict(zip(methods, table["score"].tolist()))
    figures: dict[str, Figure] = {
        "CV_SCORE": float(rows[0][0]),
        "SCATTERED_SCORE": rows[0][1],
        "REGION_SCORE": rows[0][2],
    }
    figures |= {"OLS_SCORE": by_name["OLS"], "SLX_SCORE": by_name.get("SLX, with the variables", by_name["SLX"])}
    predicted, confusion, reliable = ours[0].values, None, None
    if target.classes:
        confusion = cross_table(observed.argmax(axis=1), predicted.argmax(axis=1), (len(target.classes),) * 2)
        reliable = reliability(predicted, observed)
        table["balanced_accuracy"] = np.array(
            [balanced_accuracy(np.vstack(each), twice, weights) for each in methods.values()]
        )
        figures |= {"BASELINE_SCORE": rows[-1][0], "BALANCED_ACCURACY": float(table["balanced_accuracy"][0])}
    remoteness = [
        float(np.median(each)) if len(each) else np.nan
        for each in (gaps.remoteness, pair[0].remoteness, pair[1].remoteness)
    ]
    return Assessment(table, figures, predicted, remoteness, confusion, reliable)
