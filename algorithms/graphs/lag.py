"""The spatial lag: a statistic of each area's neighbours' values."""

from __future__ import annotations

import numpy as np
from scipy import sparse


def lag(weights: sparse.csr_array, values: np.ndarray, statistic: str = "Mean") -> np.ndarray:
    """The statistic of each column of `values` over the neighbours that each row of `weights` gives.

    Missing values are left out, and the result is NaN where no neighbour with any weight is left.
    """
    if statistic in ("Minimum", "Maximum"):
        return _extreme(weights > 0, values, np.fmin if statistic == "Minimum" else np.fmax)
    missing = np.isnan(values)
    if missing.any():
        values, known = np.where(missing, 0, values), (~missing).astype(values.dtype)
    else:  # one column of totals then serves every variable
        known = np.ones((len(values), 1), values.dtype)
    totals = weights @ known
    totals[totals == 0] = np.nan
    if statistic == "Mean":
        sums = _sums(weights, values)
        return np.divide(sums, totals, out=sums)
    if statistic == "Sum":
        return np.where(np.isnan(totals), np.nan, _sums(weights, values))
    if statistic == "GCN":
        return (weights @ (values / np.sqrt(np.nan_to_num(totals, nan=1)))) / np.sqrt(totals)
    return _standard_deviation(weights, values, known, totals)


def _sums(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """`weights @ values`. SciPy takes longer to turn columns into rows than to multiply them one by one."""
    if values.flags.c_contiguous:
        return weights @ values
    sums = np.empty((weights.shape[0], values.shape[1]), np.result_type(weights.dtype, values), order="F")
    for column in range(values.shape[1]):
        sums[:, column] = weights @ values[:, column]
    return sums


def _extreme(weights: sparse.csr_array, values: np.ndarray, pick: np.ufunc) -> np.ndarray:
    found, linked = np.full(values.shape, np.nan), np.diff(weights.indptr) > 0
    for column in range(values.shape[1] if linked.any() else 0):
        found[linked, column] = pick.reduceat(values[weights.indices, column], weights.indptr[:-1][linked])
    return found


def _standard_deviation(
    weights: sparse.csr_array, values: np.ndarray, known: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    centred = (values - values.sum(axis=0) / known.sum(axis=0)) * known
    squares = weights @ centred**2 - (weights @ centred) ** 2 / totals
    # With equal weights this is n - 1: the sample's standard deviation.
    freedom = totals - (weights.power(2) @ known) / totals
    return np.sqrt(np.maximum(squares, 0) / np.where(freedom > 1e-9 * totals, freedom, np.nan))
