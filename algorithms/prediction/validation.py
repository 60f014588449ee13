"""Fits a method and cross-validates it: on scattered features, and on whole regions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

import numpy as np

from ..runtime.feedback import stage
from . import linear
from .ensemble import Ensemble, methods_of
from .folds import region_folds, regions, scattered_folds
from .known import Known
from .options import KNOWN_VALUE_METHODS, LINEAR_METHODS, PredictOptions
from .outputs import Outputs
from .regression import Regression
from .variables import Prepared

Predictor = Union[Ensemble, Regression]

USUAL_FOLDS = 5
"""Methods that use known values need folds to keep each feature from its own target, even with no scores wanted."""
STOPPING_BLOCKS = 30


@dataclass(frozen=True)
class HeldOut:
    """The outputs for every known feature from a fit that left it out.

    `rivals` are those of simpler methods on the same folds. `remoteness` is each feature's from the known values that
    were left to it.
    """

    outputs: Outputs
    rivals: dict[str, np.ndarray]
    remoteness: np.ndarray


@dataclass(frozen=True)
class Validated:
    """A `predictor`, its `outputs` for the whole layer, and what it gave for held-out features, if any were.

    `examined` is a fit with some of the `unseen` rows of the layer left out, for asking what it relies on.
    """

    predictor: Predictor
    outputs: Outputs
    scattered: HeldOut | None
    regional: HeldOut | None
    examined: Predictor
    unseen: np.ndarray


def _rivals(known: Known, folds: np.ndarray, options: PredictOptions) -> dict[str, np.ndarray]:
    """OLS and SLX. A network starts from a ridge SLX, so that is the SLX that it has to beat."""
    values, lags = known.inputs.values, known.inputs.lags
    designs = {"OLS": (values.astype(float), False)}
    if options.method not in KNOWN_VALUE_METHODS:  # which fit SLX themselves
        designs["SLX"] = np.hstack([values, lags]), options.method not in LINEAR_METHODS
    found = {name: np.zeros(known.targets.shape) for name in designs}
    for name, (terms, penalised) in designs.items():
        for fold in range(folds.max() + 1):
            coefficients = linear.fit(terms[folds != fold], known.targets[folds != fold], penalised=penalised)
            found[name][folds == fold] = linear.apply(coefficients, terms[folds == fold])
    return found


def _validate_ensemble(
    layer: Prepared, rows: np.ndarray, known: Known, plane: np.ndarray, gaps: np.ndarray, options: PredictOptions
) -> Validated:
    def held_out(outputs: Outputs, folds: np.ndarray) -> HeldOut:
        members = dict(zip(methods_of(options), outputs.values.transpose(1, 0, 2)))
        rivals = _rivals(known, folds, options) | members if options.folds else {}
        return HeldOut(outputs, rivals, np.asarray(outputs.remoteness))

    folds = scattered_folds(known, options.folds or USUAL_FOLDS, options.learning.seed)
    ways = [folds, region_folds(known, plane, gaps, options.folds)[0]] if options.folds else [folds]
    with stage(0, 0.9):
        ensemble, *by_region = Ensemble.each(known, ways, options)
    outputs = ensemble.outputs(layer)
    regional = held_out(by_region[0].outputs_in_isolation(), by_region[0].folds) if by_region else None
    return Validated(ensemble, outputs, held_out(outputs.take(rows), folds), regional, ensemble, rows)


def _validate_regression(
    layer: Prepared, rows: np.ndarray, known: Known, plane: np.ndarray, gaps: np.ndarray, options: PredictOptions
) -> Validated:
    blocks = regions(known, plane, STOPPING_BLOCKS)

    def fit(chosen: np.ndarray) -> Regression:
        return Regression.fit(layer, rows[chosen], known.targets[chosen], blocks[chosen], options)

    def held_out(folds: np.ndarray, remoteness: np.ndarray) -> tuple[HeldOut, Regression]:
        values, count = np.zeros((len(known), 1, known.targets.shape[1])), folds.max() + 1
        for fold in range(count):
            with stage(fold / count, (fold + 1) / count):
                partial = fit(folds != fold)
            values[folds == fold] = partial.outputs(layer).values[rows[folds == fold]]
        return HeldOut(Outputs(values), _rivals(known, folds, options), remoteness), partial

    with stage(0, 0.1):
        whole = fit(np.ones(len(known), bool))
    if not options.folds:
        return Validated(whole, whole.outputs(layer), None, None, whole, rows)
    folds = scattered_folds(known, options.folds, options.learning.seed)
    with stage(0.1, 0.65):
        scattered, last = held_out(folds, known.own_neighbours.remoteness())
    with stage(0.65, 1):
        regional = held_out(*region_folds(known, plane, gaps, options.folds))[0]
    return Validated(whole, whole.outputs(layer), scattered, regional, last, rows[folds == folds.max()])


def validate(layer: Prepared, rows: np.ndarray, known: Known, gaps: np.ndarray, options: PredictOptions) -> Validated:
    """Fit to the `known` features, which are these `rows` of the layer. `gaps` are as in `region_folds`."""
    places = layer.study.places
    procedure = _validate_ensemble if options.method in KNOWN_VALUE_METHODS else _validate_regression
    return procedure(layer, rows, known, places.ground.flatten(places.positions[rows]), gaps, options)
