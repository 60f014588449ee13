"""How far two classifications of the same rows agree."""

from __future__ import annotations

import numpy as np


def cross_table(labels: np.ndarray, reference: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
    height, width = shape or (int(labels.max()) + 1, int(reference.max()) + 1)
    return np.bincount(labels * width + reference, minlength=height * width).reshape(height, width)


def adjusted_rand(labels: np.ndarray, reference: np.ndarray) -> float:
    """The adjusted Rand index (Hubert & Arabie 1985): 1 for the same classes, and about 0 for unrelated ones."""
    table = cross_table(labels, reference).astype(float)
    both, ours, theirs = ((each * (each - 1)).sum() for each in (table, table.sum(axis=1), table.sum(axis=0)))
    if both == ours == theirs:
        return 1.0
    chance = ours * theirs / (len(labels) * (len(labels) - 1))
    return float((both - chance) / ((ours + theirs) / 2 - chance))


def best_pairs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-to-one pairing of rows with columns that costs least."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return linear_sum_assignment(costs)
