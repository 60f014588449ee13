"""How many classes a layer supports."""

from __future__ import annotations

import numpy as np

from ..learning.agreement import adjusted_rand
from ..learning.kmeans import kmeans, squared_distances

RESAMPLES = 4

STABLE = 0.75

MOST_ROWS = 8000


def stability(space: np.ndarray, classes: int, seed: int) -> float:
    """The mean agreement (adjusted Rand) between classes that were found from different random halves of the areas."""
    rng = np.random.default_rng(seed)
    space = space[rng.permutation(len(space))[: 2 * MOST_ROWS]]
    labels = []
    for turn in range(RESAMPLES):
        half = np.unique(space[rng.permutation(len(space))[: len(space) // 2]], axis=0)
        if len(half) <= classes:
            return np.nan
        labels.append(squared_distances(space, kmeans(half, classes, seed=seed + turn, starts=12)).argmin(axis=1))
    return float(np.mean([adjusted_rand(first, second) for i, first in enumerate(labels) for second in labels[:i]]))


def suggest(counts: np.ndarray, seds: np.ndarray, total: float, stable: np.ndarray) -> int:
    """The elbow: where the fit is furthest below the straight line from one class to the most, among stable counts."""
    line = np.interp(counts, [1, counts[-1]], [total, seds[-1]])
    stable = np.nan_to_num(stable)
    return int(counts[np.argmax(np.where(stable >= min(STABLE, stable.max()), line - seds, -np.inf))])
