"""From the methods' outputs to a prediction with its uncertainty. All of this is fitted to held-out outputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import GammaRegressor

from ..tables.moments import mean_and_spread
from .outputs import Outputs
from .target import Target

USUAL_WEIGHTS = np.array([0.1, 0.3, 0.3, 0.3])
"""Those of SLX, Kriging, Boosting and Attention. They matter only on small layers, where held-out errors are noisy."""
WEIGHTS_PRIOR = 8.0
SPREAD_PRIOR = 30.0
"""In features, how strongly the intervals are drawn toward one width for all."""
ROWS_PER_CLUE = 100
ERROR_QUANTILES = (np.arange(32) + 0.5) / 32
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Prediction:
    """`values` is a column of numbers in the target's units, or has each class's probability.

    `bounds` has a column for the lower and for the upper ends of the intervals, where there are any.
    """

    values: np.ndarray
    bounds: np.ndarray | None = None


def blend_weights(values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Weights for the methods that are positive, sum to 1 and give the least squared error: stacked regression."""
    errors = (values - targets[:, None]).transpose(1, 0, 2).reshape(values.shape[1], -1)
    products = errors @ errors.T
    products = products / (products.diagonal().min() / len(targets) + 1e-12) + np.diag(WEIGHTS_PRIOR / USUAL_WEIGHTS)
    # Least squares under a heavy penalty on the weights' sum has the same solution, but for its scale.
    factor = np.linalg.cholesky(products + 1e-9 * np.diag(products.diagonal())).T
    weights = optimize.nnls(factor, np.linalg.solve(factor.T, np.ones(len(errors))))[0]
    return weights / weights.sum()


def _clues(outputs: Outputs, blended: np.ndarray, variables: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """What may tell how large an error will be. The variables come last, as a small layer leaves them out."""
    clues = [blended[:, 0], np.log1p(novelty)]
    if outputs.remoteness is not None and outputs.variety is not None:
        disagreement = outputs.values[:, 1:, 0].std(axis=1)
        clues += [np.log(outputs.remoteness + 1e-9), np.log(outputs.variety + 0.05), np.log(disagreement + 0.03)]
    return np.column_stack([*clues, np.arcsinh(variables)])


@dataclass(frozen=True)
class Calibration:
    """What was learnt from one way of holding features out.

    The methods are blended by `weights`. For classes, `coefficients` are a slope and each class's offset for the log
    probabilities. For a number, they give the log of an error's likely size from the clues, which are kept within
    `limits`; `quantiles` are those of the errors over that size: the interval's two ends, then `ERROR_QUANTILES`.
    """

    weights: np.ndarray
    coefficients: np.ndarray
    limits: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(
        cls,
        outputs: Outputs,
        weights: np.ndarray,
        variables: np.ndarray,
        novelty: np.ndarray,
        targets: np.ndarray,
        coverage: float,
    ) -> Calibration:
        blended, count = weights @ outputs.values, len(targets)
        if targets.shape[1] > 1:
            return cls(weights, _fit_probabilities(blended, targets), np.empty(0), np.empty(0))
        clues = _clues(
            outputs,
            blended,
            variables[:, : variables.shape[1] * (variables.shape[1] * ROWS_PER_CLUE <= count)],
            novelty,
        )
        errors, (centre, spread) = (targets - blended)[:, 0], mean_and_spread(clues)
        spread[spread < 1e-9] = np.inf
        sizes = np.abs(errors) + 0.01 * np.abs(errors).mean() + 1e-12
        model = GammaRegressor(alpha=SPREAD_PRIOR / count).fit((clues - centre) / spread, sizes / sizes.mean())
        slopes = model.coef_ / spread
        coefficients = np.r_[model.intercept_ + np.log(sizes.mean()) - centre @ slopes, slopes]
        scaled = errors / np.exp(coefficients[0] + clues @ slopes)
        tail = (1 - coverage / 100) / 2
        # This rule takes the rank (n + 1) p, as conformal prediction does.
        quantiles = np.quantile(scaled, [tail, 1 - tail, *ERROR_QUANTILES], method="weibull")
        return cls(weights, coefficients, np.array([clues.min(axis=0), clues.max(axis=0)]), quantiles)

    def apply(self, outputs: Outputs, variables: np.ndarray, novelty: np.ndarray, target: Target) -> Prediction:
        blended = self.weights @ outputs.values
        if target.classes:
            return Prediction(special.softmax(_logits(self.coefficients, blended), axis=1))
        clues = _clues(outputs, blended, variables, novelty)[:, : self.limits.shape[1]].clip(*self.limits)
        errors = np.exp(self.coefficients[0] + clues @ self.coefficients[1:])[:, None] * self.quantiles
        values, bounds = target.expected(blended[:, 0], errors[:, 2:]), target.decode(blended + errors[:, :2])
        bounds = np.column_stack([np.minimum(bounds[:, 0], values), np.maximum(bounds[:, 1], values)])
        return Prediction(values[:, None], bounds)


def _logits(coefficients: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return coefficients[0] * np.log(probabilities + LEAST_PROBABILITY) + coefficients[1:]


def _fit_probabilities(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Temperature scaling with an offset for each class. For two classes, this is Platt's scaling."""
    unchanged, logs = np.r_[1.0, np.zeros(targets.shape[1])], np.log(probabilities + LEAST_PROBABILITY)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        found, moved = special.log_softmax(_logits(coefficients, probabilities), axis=1), coefficients - unchanged
        misses = np.exp(found) - targets
        return moved @ moved - (found * targets).sum(), 2 * moved + np.r_[(misses * logs).sum(), misses.sum(axis=0)]

    bounds = [(0.0, None), *[(None, None)] * targets.shape[1]]
    return optimize.minimize(loss_and_gradient, unchanged, jac=True, bounds=bounds).x


@dataclass(frozen=True)
class Calibrations:
    """One calibration for features `near` known values and one for those `far` from them.

    A feature passes from the one to the other as its remoteness runs through `span`. A method that keeps no known
    values can't tell, and takes `far_share` of the far one everywhere.
    """

    near: Calibration
    far: Calibration
    span: np.ndarray
    far_share: np.ndarray

    def shares(self, remoteness: np.ndarray | None) -> np.ndarray:
        """How much of the far calibration each feature takes."""
        if remoteness is None:
            return self.far_share.reshape(1)
        return np.interp(np.log(remoteness + 1e-9), np.log(self.span), [0, 1])

    def apply(self, outputs: Outputs, variables: np.ndarray, novelty: np.ndarray, target: Target) -> Prediction:
        near, far = (each.apply(outputs, variables, novelty, target) for each in (self.near, self.far))
        share = self.shares(outputs.remoteness)[:, None]
        values = near.values + share * (far.values - near.values)
        if near.bounds is None or far.bounds is None:
            return Prediction(values)
        bounds = near.bounds + share * (far.bounds - near.bounds)
        return Prediction(values, bounds)
