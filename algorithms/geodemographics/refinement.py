"""A fitted refinement: the rule that classes areas by their own values and by their neighbours' classes."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np

from ..learning.kmeans import squared_distances
from .potts import Potts

NO_MARGIN = 1e30
FINAL_ROUNDS, FINAL_SWEEPS = 30, 50


@dataclass(frozen=True)
class Refinement:
    """An area's cost for a class is its squared distance from the class's mean.

    An area that fits a class better than any other by that class's `margins` entry is held in it, whatever its
    neighbours. That is what keeps a weak class from dwindling away; for the rest, the margin is out of reach.
    """

    means: np.ndarray
    margins: np.ndarray
    penalty: float

    @classmethod
    def holding(cls, distances: np.ndarray, means: np.ndarray, penalty: float, held: np.ndarray) -> Refinement:
        """With the margins that hold `held[c]` areas in each class c."""
        margins = np.full(len(means), NO_MARGIN)
        for label in np.flatnonzero(held).tolist():
            margins[label] = np.sort(_leads(distances, label))[-held[label] - 1 :][:2].mean(dtype=np.float64)
        return cls(means, margins, penalty)

    def costs(self, distances: np.ndarray, potts: Potts) -> np.ndarray:
        holding = np.flatnonzero(self.margins < NO_MARGIN).tolist()
        costs = distances.copy() if holding else distances
        for label in holding:
            margin = self.margins[label]
            costs[_leads(distances, label) >= margin, label] -= max(-margin, 0) + self.penalty * (potts.most_degree + 1)
        return costs

    def apply(self, scaled: np.ndarray, potts: Potts) -> tuple[np.ndarray, np.ndarray]:
        """Each area's class, and its cost for each class given its neighbours'."""
        return self.solve(squared_distances(scaled, self.means), potts)

    def solve(self, distances: np.ndarray, potts: Potts) -> tuple[np.ndarray, np.ndarray]:
        """As `apply`, from the areas' squared distances to the means."""
        return potts.solve(self.costs(distances, potts), self.penalty, FINAL_ROUNDS, FINAL_SWEEPS)


@numba.njit(cache=True, nogil=True)
def _leads(distances: np.ndarray, label: int) -> np.ndarray:
    """By how much each area is nearer to a class than to any other."""
    leads = np.full(len(distances), np.inf, distances.dtype)
    for area in range(len(distances)):
        for other in range(distances.shape[1]):
            if other != label:
                leads[area] = min(leads[area], distances[area, other] - distances[area, label])
    return leads
