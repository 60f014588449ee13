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
