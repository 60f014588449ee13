"""Regression kriging: a ridge regression, plus a weighted mean of its residuals at the nearest known features.

Boosting and the attention network both start from what this finds.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..tables.moments import z_scores
from .covariance import fit_variances, kriging_weights
from .known import Inputs, Known, Neighbours
from .linear import AMPLE_ROWS, MANY_TERMS, ridge

LEADING_QUANTITIES, LEADING_CATEGORIES = 40, 16
"""A wide layer's variables all enter the regression, and only so many columns enter the trees and the network."""
COMPARED_VARIABLES = 8
SHARED_WITH_NEIGHBOURS = 0.9
"""The second regression takes away this much of what kriging gives. The rest keeps the trend right far from data."""
LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Description:
    """Some features as kriging describes them.

    `variables` are the leading ones with their long tails drawn in, and `lags` are theirs. `coordinates` run along
    the layer's own axes, `trend` is the regression's prediction, and `points` are as in `covariance`.
    """

    variables: np.ndarray
    lags: np.ndarray
    coordinates: np.ndarray
    trend: np.ndarray
    points: np.ndarray


@dataclass(frozen=True)
class Kriged:
    """Some features (`own`), kriged from their `neighbours` among the `known` ones, which have the `targets`."""

    own: Description
    known: Description
    targets: np.ndarray
    neighbours: Neighbours
    weights: np.ndarray
    error: np.ndarray
    radius: float

    def outputs(self) -> np.ndarray:
        """The predicted number, or each class's probability."""
        weights = self.neighbours.matrix(self.weights, len(self.targets))
        outputs = self.own.trend + weights @ (self.targets - self.known.trend)
        if outputs.shape[1] == 1:
            return outputs
        outputs = outputs.clip(LEAST_PROBABILITY, None)
        return outputs / outputs.sum(axis=1, keepdims=True)


@dataclass
class Kriging:
    """A fitted regression kriging.

    `leading` are the columns that matter most, with their `medians` and `spreads`. `origin` and `axes` turn positions
    into coordinates, and `radius` is that of the typical neighbourhood. `likeness` weighs the first leading variables
    in the covariance, whose terms have the `variances`.
    """

    leading: np.ndarray
    medians: np.ndarray
    spreads: np.ndarray
    origin: np.ndarray
    axes: np.ndarray
    radius: np.ndarray
    likeness: np.ndarray
    coefficients: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, known: Known) -> tuple[Kriging, Kriged]:
        """The model, and the known features as it kriges them from each other."""
        inputs, targets, neighbours = known.inputs, known.targets, known.own_neighbours
        leading, strengths = _leading_variables(inputs, targets)
        low, medians, high = np.quantile(inputs.values[:, leading], [0.1, 0.5, 0.9], axis=0).reshape(3, len(leading))
        origin = inputs.positions.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(inputs.positions.T, bias=True))
        furthest = np.where(np.isfinite(neighbours.distances), neighbours.distances, 0).max(axis=1)
        likeness = np.sqrt(strengths[:COMPARED_VARIABLES] / (strengths[:COMPARED_VARIABLES].sum() or 1))
        model = cls(
            leading,
            medians,
            np.where(high > low, (high - low) / 2, 2),
            origin,
            axes[:, ::-1] / (np.sqrt(variances[-1]) or 1),
            np.array(np.median(furthest) or 1.0),
            likeness,
            np.empty(0),
            np.empty(0),
        )
        variables = model._variables(inputs)
        design, points = np.hstack(_terms(inputs, variables), dtype=np.float32), model._points(inputs, variables)
        choices = model._column_scales(inputs) if len(known) < AMPLE_ROWS and design.shape[1] <= MANY_TERMS else []
        model.coefficients = _averaged_ridge(design, targets, choices)
        residuals = targets - model.coefficients[0] - design @ model.coefficients[1:]
        model.variances = fit_variances(points, residuals, neighbours)

        # Fit the regression again to what kriging leaves, so that it isn't misled by what neighbours have in common.
        weights, error = kriging_weights(points, points, neighbours, model.variances)
        lag = neighbours.matrix(SHARED_WITH_NEIGHBOURS * weights.astype(np.float32), len(known))
        centred, offsets = design - design.mean(axis=0), targets - targets.mean(axis=0)
        slopes = _averaged_ridge(centred - lag @ centred, offsets - lag @ offsets, choices)[1:]
        model.coefficients = np.vstack([targets.mean(axis=0) - design.mean(axis=0) @ slopes, slopes])
        described = model.describe(inputs)
        return model, Kriged(described, described, targets, neighbours, weights, error, float(model.radius))

    def _variables(self, inputs: Inputs) -> np.ndarray:
        return np.arcsinh((inputs.values[:, self.leading] - self.medians) / self.spreads).astype(np.float32)

    def _points(self, inputs: Inputs, variables: np.ndarray) -> np.ndarray:
        compared = variables[:, : len(self.likeness)] * self.likeness
        return np.hstack([(inputs.positions - self.origin) / self.radius, compared])

    def _column_scales(self, inputs: Inputs) -> list[np.ndarray]:
        """Ways to scale the regression's terms, which leave out, shrink or keep the curves and the lags."""
        counts = [inputs.values.shape[1], 2 * len(self.leading), inputs.lags.shape[1]]
        return [np.repeat([1, curves, lags], counts) for curves in (0, 0.4, 1) for lags in (0, 0.7)]

    def describe(self, inputs: Inputs) -> Description:
        variables = self._variables(inputs)
        terms = _terms(inputs, variables)
        slopes = np.split(self.coefficients[1:].astype(np.float32), np.cumsum([each.shape[1] for each in terms[:-1]]))
        return Description(
            variables,
            inputs.lags[:, self.leading[self.leading < inputs.lags.shape[1]]],
            ((inputs.positions - self.origin) @ self.axes).astype(np.float32),
            self.coefficients[0] + sum(each @ its for each, its in zip(terms, slopes)),
            self._points(inputs, variables),
        )

    def apply(self, own: Description, known: Description, targets: np.ndarray, neighbours: Neighbours) -> Kriged:
        weights, error = kriging_weights(own.points, known.points, neighbours, self.variances)
        return Kriged(own, known, targets, neighbours, weights, error, float(self.radius))


def _terms(inputs: Inputs, variables: np.ndarray) -> list[np.ndarray]:
    """The regression's terms: the variables, then curves of the leading ones, then the lags."""
    return [inputs.values, variables, np.square(variables) * 0.5, inputs.lags]


def _averaged_ridge(design: np.ndarray, targets: np.ndarray, choices: list[np.ndarray]) -> np.ndarray:
    """The mean of the coefficients under each scaling of the columns, favouring those with less held-out error."""
    if not choices:
        return ridge(design, targets)[0]
    fits = [(*ridge(design * scales, targets), scales) for scales in choices]
    errors = np.log([max(error, 1e-30) for _, error, _ in fits])
    weights = np.exp((errors.min() - errors) * len(design) * 0.03)
    return np.average([slopes * np.r_[1, scales][:, None] for slopes, _, scales in fits], axis=0, weights=weights)


def _leading_variables(inputs: Inputs, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that matter most, by their ridge slope and by any U-shape that it misses, and how much each does.

    Quantities come first, so that the many columns of one category field can't crowd them out.
    """
    values, quantities = inputs.values, inputs.lags.shape[1]
    coefficients = ridge(values, targets)[0]
    residuals = targets - coefficients[0] - values @ coefficients[1:]
    bends = z_scores(np.abs(values)).T @ residuals / len(values)
    strengths = np.linalg.norm(np.hstack([coefficients[1:] * values.std(axis=0)[:, None], bends]), axis=1)
    order = np.argsort(-strengths, kind="stable")
    leading = np.r_[order[order < quantities][:LEADING_QUANTITIES], order[order >= quantities][:LEADING_CATEGORIES]]
    return leading, strengths[leading]
