"""Means, spreads and z-scores of columns that may have gaps. QGIS's own process uses these too."""

from __future__ import annotations

import numpy as np


def known_mean(values: np.ndarray) -> np.ndarray:
    """Each column's mean of the values that it has, or NaN if it has none."""
    missing = np.isnan(values)
    if not missing.any() and len(values):
        return values.mean(axis=0, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.where(missing, 0, values).sum(axis=0, dtype=np.float64) / (~missing).sum(axis=0)


def mean_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and sample standard deviation, leaving out missing values."""
    mean, count = known_mean(values), (~np.isnan(values)).sum(axis=0)
    return mean, np.sqrt(known_mean(np.square(values - mean)) * count / np.maximum(count - 1, 1))


def z_scores(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Columns less their mean, over their sample standard deviation: their own, or those of `reference`.

    Missing values stay missing, and a constant column is 0.
    """
    mean, spread = mean_and_spread(values if reference is None else reference)
    return (values - mean) / np.where(spread > 0, spread, np.inf)
