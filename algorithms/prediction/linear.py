"""Linear models: least squares and ridge regression for a number, and multinomial logit for a class."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
from scipy import linalg, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV

from ..tables.data import Columns

PENALTIES = np.logspace(-4, 2, 13)
"""The ridge penalties that are tried, for each row."""
AMPLE_ROWS = 2000
MANY_TERMS = 1000
"""With more terms than this, the regressions are most of a run's work."""
ALIASED = 1e-9
"""A column is a copy of earlier ones when they leave less than this share of its square unexplained."""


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


def ridge(terms: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """An intercept and slopes for each column of `targets`, and their mean squared error on rows left out.

    The penalty is the one with the least such error: leaving out each row in turn, or on a large layer every fourth.
    """
    count, outputs = targets.shape
    if not terms.shape[1] or count < 3:
        return np.vstack([targets.mean(axis=0), np.zeros((terms.shape[1], outputs))]), float(targets.var())
    if count < AMPLE_ROWS:
        model = RidgeCV(PENALTIES * count).fit(terms.astype(float), targets)
        return np.vstack([model.intercept_, model.coef_.reshape(outputs, -1).T]), -float(model.best_score_)
    centre, mean, held = terms.mean(axis=0), targets.mean(axis=0), np.arange(count) % 4 == 0
    terms, offsets = terms - centre, (targets - mean).astype(terms.dtype)
    trial, left, penalties = _ridge_solver(terms[~held], offsets[~held]), terms[held], PENALTIES[::-1] * count
    errors: list[float] = []
    for penalty in penalties:
        errors.append(float(np.square(left @ trial(penalty).astype(terms.dtype) - offsets[held]).mean()))
        if len(errors) - np.argmin(errors) > 2 and errors[-1] > 1.01 * min(errors):  # well past the best
            break
    slopes = _ridge_solver(terms, offsets)(penalties[np.argmin(errors)]).astype(float)
    return np.vstack([mean - centre @ slopes, slopes]), min(errors)


def _ridge_solver(terms: np.ndarray, targets: np.ndarray) -> Callable[[float], np.ndarray]:
    """A function from a penalty to the slopes. The products are formed once, along the shorter side of `terms`."""
    is_wide = terms.shape[1] > len(terms)
    squares, products = (terms @ terms.T, targets) if is_wide else (terms.T @ terms, terms.T @ targets)

    def slopes(penalty: float) -> np.ndarray:
        penalised = squares.astype(float)
        np.fill_diagonal(penalised, penalised.diagonal() + penalty)
        try:
            factor = np.linalg.cholesky(penalised)  # SciPy's would keep the other threads waiting
        except np.linalg.LinAlgError:  # a penalty that is lighter than the rounding just loses the trial
            return np.zeros((terms.shape[1], targets.shape[1]))
        solved = linalg.cho_solve((factor.T, False), products, check_finite=False)
        return terms.T @ solved.astype(terms.dtype) if is_wide else solved

    return slopes


def logit(terms: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """A column of coefficients for each class, with a mild ridge. One not among `labels` is never predicted."""
    weights, present = np.zeros((1 + terms.shape[1], classes)), np.unique(labels)
    weights[0] = np.where(np.isin(np.arange(classes), present), 0, -30)
    if not terms.shape[1]:
        weights[0, present] = np.log(np.bincount(labels)[present])
    elif len(present) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = LogisticRegression(max_iter=200, tol=1e-3).fit(terms.astype(np.float32), labels)
        weights[:, present[-len(model.coef_) :]] = np.vstack([model.intercept_, model.coef_.T])
    return weights


def with_intercept(terms: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones((len(terms), 1)), terms])


def fit(terms: np.ndarray, targets: np.ndarray, *, penalised: bool) -> np.ndarray:
    """An intercept and slopes for each column of `targets`, which is one number or has a column for each class."""
    if targets.shape[1] > 1:
        return logit(terms, targets.argmax(axis=1), targets.shape[1])
    return ridge(terms, targets)[0] if penalised else least_squares(with_intercept(terms), targets[:, 0])


def as_outputs(sums: np.ndarray) -> np.ndarray:
    """A number stays as it is, and the logits of classes become probabilities."""
    return special.softmax(sums, axis=1) if sums.shape[1] > 1 else sums


def apply(coefficients: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return as_outputs(coefficients[0] + terms @ coefficients[1:])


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
