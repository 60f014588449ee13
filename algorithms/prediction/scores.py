"""How good some predictions are. `predicted` and `observed` have one column for a number, or one for each class."""

from __future__ import annotations

import numpy as np
from scipy import special

from ..graphs.graph import Graph

RELIABILITY_BANDS = 10


def score(predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray | None = None) -> float:
    """R² for a number; for a class, the share that is right."""
    if observed.shape[1] > 1:
        return float(np.average(predicted.argmax(axis=1) == observed.argmax(axis=1), weights=weights))
    spread = np.average(np.square(observed - np.average(observed, 0, weights)), 0, weights)[0]
    return float(1 - np.average(np.square(observed - predicted), 0, weights)[0] / spread) if spread else np.nan


def balanced_accuracy(predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> float:
    """The mean over the classes of the share of each that is right, so that a rare class counts as much as any."""
    sizes, right = weights @ observed, predicted.argmax(axis=1) == observed.argmax(axis=1)
    return float((((weights * right) @ observed)[sizes > 0] / sizes[sizes > 0]).mean())


def errors(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Residuals for a number; for a class, the probability given to the others."""
    return 1 - (predicted * observed).sum(axis=1) if observed.shape[1] > 1 else (observed - predicted)[:, 0]


def reliability(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """For each band of probabilities, their mean and the share that came true. Calibrated ones agree."""
    bands = np.minimum(predicted.ravel() * RELIABILITY_BANDS, RELIABILITY_BANDS - 1).astype(int)
    sizes, *sums = (np.bincount(bands, values) for values in (None, predicted.ravel(), observed.ravel()))
    return np.column_stack(sums)[sizes >= 10] / sizes[sizes >= 10, None]


def morans_i(graph: Graph, values: np.ndarray) -> tuple[float, float]:
    """Moran's I on row-standardised links, and its two-sided p under normality."""
    links, count, centred = graph.normalised(), len(graph), values - values.mean()
    s0 = links.sum()
    if not s0 or not centred.any():
        return np.nan, np.nan
    s1, s2 = (links + links.T).power(2).sum() / 2, np.square(links.sum(axis=0) + links.sum(axis=1)).sum()
    found, expected = count / s0 * (centred @ (links @ centred)) / (centred @ centred), -1 / (count - 1)
    variance = (count**2 * s1 - count * s2 + 3 * s0**2) / ((count**2 - 1) * s0**2) - expected**2
    return float(found), float(2 * special.ndtr(-abs(found - expected) / np.sqrt(max(variance, 1e-300))))
