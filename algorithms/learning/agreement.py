"""How far two classifications of the same rows agree."""

from __future__ import annotations

import numpy as np


def cross_table(labels: np.ndarray, reference: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
    height, width = shape or (int(labels.max()) + 1, int(reference.max()) + 1)
    return np.bincount(labels * width + reference, minlength=height * width).reshape(height, width)


def best_pairs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-to-one pairing of rows with columns that costs least."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return linear_sum_assignment(costs)


def adjusted_rand(labels: np.ndarray, reference: np.ndarray) -> float:
    """Hubert and Arabie's (1985) agreement: 1 for the same classes, about 0 for unrelated ones."""
    table = cross_table(labels, reference).astype(float)
    both, rows, columns, total = (
        float((counts * (counts - 1)).sum()) for counts in (table, table.sum(1), table.sum(0), table.sum(keepdims=True))
    )
    expected = rows * columns / (total or 1)
    room = (rows + columns) / 2 - expected
    return (both - expected) / room if room else 1.0
