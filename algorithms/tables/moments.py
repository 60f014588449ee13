"""Means, spreads and z-scores of columns that may have gaps. QGIS's own process uses these too."""

from __future__ import annotations

import numpy as np


def known_mean(values: np.ndarray) -> np.ndarray:
    """Each column's mean of the values that it has, or NaN if it has none."""
    if len(values) and not np.isnan(mean := values.mean(axis=0, dtype=np.float64)).any():
        return mean
    missing = np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(missing, 0, values).sum(axis=0, dtype=np.float64) / (~missing).sum(axis=0)


def mean_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and sample standard deviation, leaving out missing values."""
    mean = known_mean(values)
    squares = values - mean
    np.square(squares, out=squares)
    count = len(values) - np.isnan(values).sum(axis=0) if np.isnan(values.sum()) else len(values)
    return mean, np.sqrt(known_mean(squares) * count / np.maximum(count - 1, 1))


def z_scores(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Columns less their mean, over their sample standard deviation: their own, or those of `reference`.

    Missing values stay missing, and a constant column is 0.
    """
    mean, spread = mean_and_spread(values if reference is None else reference)
    scores = values - mean
    scores /= np.where(spread > 0, spread, np.inf)
    return scores
