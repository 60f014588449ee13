"""The linear rungs: least squares for a number, and multinomial logit for a class."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import linalg, special

from ..graphs.graph import Graph
from ..tables.data import Columns

ALIASED = 1e-9
"""A column is a copy of earlier ones when they leave less than this share of its square unexplained."""


class Terms:
    """Makes a linear model's design matrix: the intercept, then the variables, their lags, or both."""

    def __init__(self, graph: Graph, *, own: bool, lags: bool, include_self: bool) -> None:
        self._graph, self._own, self._lags = graph, own, lags
        self._matrix = graph.normalised(include_self=include_self)

    def names(self, fields: list[str]) -> list[str]:
        return ["intercept", *fields * self._own, *[f"lag_{name}" for name in fields] * self._lags]

    def _lag(self, values: np.ndarray) -> np.ndarray:
        """An island's surroundings are taken to be like itself."""
        return np.where(self._graph.degrees[:, None] > 0, self._matrix @ values, values)

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return np.hstack(
            [np.ones((len(scaled), 1)), *[scaled] * self._own, *([self._lag(scaled)] if self._lags else [])]
        )

    def times(self, scaled: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The design matrix times `coefficients`, without making it."""
        outputs, width = np.tile(coefficients[0], (len(scaled), 1)), scaled.shape[1]
        if self._own:
            outputs += scaled @ coefficients[1 : 1 + width]
        return outputs + self._lag(scaled @ coefficients[-width:]) if self._lags else outputs


def _independent(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that aren't sums of earlier ones, and the Cholesky factor of their products."""
    factor, kept = np.zeros_like(gram), []
    for column in range(len(gram)):
        rest = gram[column:, column] - factor[column:, :column] @ factor[column, :column]
        if rest[0] > ALIASED * gram[column, column]:
            factor[column:, column] = rest / np.sqrt(rest[0])
            kept.append(column)
    return np.array(kept), factor[np.ix_(kept, kept)]


def least_squares(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Coefficients as one column. A term that the earlier ones already account for gets 0."""
    kept, factor = _independent(design.T @ design)
    weights = np.zeros(design.shape[1])
    for _ in range(2):  # the second pass recovers the digits that forming the products loses
        weights[kept] += linalg.cho_solve((factor, True), (design.T @ (target - design @ weights))[kept])
    return weights[:, None]


def ridge(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Coefficients shrunk by the amount that generalised cross-validation favours."""
    means, rows = design[:, 1:].mean(axis=0), len(target)
    values, axes = np.linalg.eigh((design.T @ design)[1:, 1:] - rows * np.outer(means, means))
    values, centred = np.maximum(values, 0), target - target.mean()
    pulls = axes.T @ (design.T @ centred)[1:]
    shrunk = values + np.logspace(-6, 2, 33)[:, None] * rows
    errors = centred @ centred - (pulls**2 * (2 / shrunk - values / shrunk**2)).sum(axis=1)
    best = np.argmin(errors / np.maximum(rows - 1 - 1.4 * (values / shrunk).sum(axis=1), 1e-9) ** 2)
    slopes = axes @ (pulls / shrunk[best])
    return np.concatenate([[target.mean() - means @ slopes], slopes])[:, None]


def logit(design: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """A column of coefficients for each class, with a mild ridge. One not among `labels` is never predicted."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    weights, present = np.zeros((design.shape[1], classes)), np.unique(labels)
    weights[0] = np.where(np.isin(np.arange(classes), present), 0, -30)
    if len(present) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = LogisticRegression(max_iter=200, tol=1e-3).fit(design[:, 1:].astype(np.float32), labels)
        weights[:, present[-len(model.coef_) :]] = np.vstack([model.intercept_, model.coef_.T])
    return weights


def coefficient_table(design: np.ndarray, target: np.ndarray, weights: np.ndarray, names: list[str]) -> Columns:
    """Least-squares estimates with their classical errors. A term that couldn't be estimated has none."""
    kept, factor = _independent(design.T @ design)
    freedom = len(target) - len(kept)
    variance = np.square(target - design @ weights[:, 0]).sum() / freedom if freedom > 0 else np.nan
    estimates, errors = np.full((2, len(names)), np.nan)
    estimates[kept] = weights[kept, 0]
    errors[kept] = np.sqrt(variance * linalg.cho_solve((factor, True), np.eye(len(kept))).diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimates / errors
    p = 2 * special.stdtr(max(freedom, 1), -np.abs(t))
    return {"term": np.array(names), "estimate": estimates, "std_error": errors, "t": t, "p": p}
