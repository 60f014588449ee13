"""How alike two features' residuals are, by their distance and their variables, and the kriging weights that follow.

The covariance is a sum of terms, each with a variance that is fitted: Matérn 3/2 curves at five ranges, a term for
slopes that vary over the map (as in geographically weighted regression), one for neighbours with like variables, and
a nugget. A *point* here is a feature's position, in units of the typical neighbourhood's radius, followed by its
weighted variables.
"""

from __future__ import annotations

import numba
import numpy as np
from scipy import optimize

from ..runtime.threads import in_parallel
from .known import Neighbours

RANGES = 5
TERMS = RANGES + 3
LONGEST_RANGE = 9.0
"""In neighbourhood radii. Each further range is a third of the one before."""
SAMPLED_NEIGHBOURHOODS = 200
ROWS_PER_TASK = 1024


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _terms(points: np.ndarray, first: int, second: int, terms: np.ndarray) -> None:
    """Fill `terms` with each term of the covariance between two of the points, before its variance is applied."""
    squared, product, difference = 0.0, 0.0, 0.0
    for axis in range(3):
        squared += (points[first, axis] - points[second, axis]) ** 2
    for axis in range(3, points.shape[1]):
        product += points[first, axis] * points[second, axis]
        difference += (points[first, axis] - points[second, axis]) ** 2
    scaled = np.sqrt(3 * squared) / LONGEST_RANGE
    decay = np.exp(-scaled)
    for term in range(RANGES):
        terms[term] = (1 + scaled) * decay
        scaled, decay = 3 * scaled, decay * decay * decay
    terms[RANGES] = terms[1] * product
    terms[RANGES + 1] = terms[1] / (1 + difference)
    terms[RANGES + 2] = first == second


@numba.njit(cache=True, nogil=True)
def _term_matrices(groups: np.ndarray) -> np.ndarray:
    """The terms between every two points of each group."""
    count, size = groups.shape[:2]
    matrices = np.empty((count, size, size, TERMS))
    for group in range(count):
        for first in range(size):
            for second in range(size):
                _terms(groups[group], first, second, matrices[group, first, second])
    return matrices


def fit_variances(points: np.ndarray, residuals: np.ndarray, neighbours: Neighbours) -> np.ndarray:
    """The variance of each term, as a share of the residuals' own, by maximum likelihood in sampled neighbourhoods."""
    centres = np.unique(np.linspace(0, len(points) - 1, SAMPLED_NEIGHBOURHOODS).astype(int))
    size = np.isfinite(neighbours.distances[centres]).sum(axis=1).min()
    groups = np.column_stack([centres, neighbours.rows[centres, :size]])
    terms = _term_matrices(points[groups]).reshape(-1, TERMS)
    values = residuals[groups] / (np.sqrt(np.square(residuals).mean()) or 1)
    squares = values @ values.transpose(0, 2, 1) / values.shape[2]

    def loss_and_gradient(roots: np.ndarray) -> tuple[float, np.ndarray]:
        covariances = (terms @ roots**2).reshape(squares.shape)
        inverses = np.linalg.inv(covariances)
        loss = np.linalg.slogdet(covariances)[1].sum() + (inverses * squares).sum()
        gradient = (inverses - inverses @ squares @ inverses).ravel() @ terms * 2 * roots
        return loss / groups.size, gradient / groups.size

    start, bounds = np.r_[np.full(TERMS - 1, 0.25), 0.7], [(1e-3, 10)] * TERMS
    found = optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 20, "ftol": 1e-4})
    return found.x**2


@numba.njit(cache=True, nogil=True, fastmath=True)
def _solve(
    points: np.ndarray, known: np.ndarray, rows: np.ndarray, counts: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Simple kriging of each point from the first `counts` of its `rows` among the `known` points.

    The point goes last in its group, so the last row of the group's Cholesky factor holds the error's standard
    deviation, and the weights after one back-substitution.
    """
    most = rows.shape[1]
    weights, errors = np.zeros(rows.shape), np.empty(len(points))
    group, factor, terms = np.empty((most + 1, points.shape[1])), np.empty((most + 1, most + 1)), np.empty(TERMS)
    for point in range(len(points)):
        count = counts[point]
        for member in range(count + 1):
            for axis in range(points.shape[1]):
                group[member, axis] = known[rows[point, member], axis] if member < count else points[point, axis]
        for first in range(count + 1):
            for second in range(first + 1):
                _terms(group, first, second, terms)
                rest = 0.0
                for term in range(TERMS):
                    rest += terms[term] * variances[term]
                for earlier in range(second):
                    rest -= factor[first, earlier] * factor[second, earlier]
                factor[first, second] = np.sqrt(max(rest, 1e-9)) if first == second else rest / factor[second, second]
        errors[point] = factor[count, count]
        for member in range(count - 1, -1, -1):
            rest = factor[count, member]
            for later in range(member + 1, count):
                rest -= factor[later, member] * weights[point, later]
            weights[point, member] = rest / factor[member, member]
    return weights, errors


def kriging_weights(
    points: np.ndarray, known: np.ndarray, neighbours: Neighbours, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's weights for its neighbours among the `known` points, and its kriging standard deviation."""
    counts = np.isfinite(neighbours.distances).sum(axis=1)
    runs = [slice(start, start + ROWS_PER_TASK) for start in range(0, len(points), ROWS_PER_TASK)]
    weights, errors = zip(
        *in_parallel(lambda run: _solve(points[run], known, neighbours.rows[run], counts[run], variances), runs)
    )
    return np.concatenate(weights), np.concatenate(errors)
