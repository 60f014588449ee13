"""Refinement: moves areas between classes to lower their distance from the class mean at a given cohesion.

It alternates two steps, the classes for given means (`potts`) and the means for given classes,
while steering the penalty on unlike neighbours until the wanted share of links join the same class.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..feedback import progress
from ..graphs.graph import Graph
from ..learning.kmeans import class_means, settle, squared_distances
from .potts import Potts

PAPER_COHESION, PAPER_CLASSES = 0.88, 8
KEPT_FIT = 0.8
"""The share of k-means' explained variance below which the default cohesion is eased. NAGAE as published keeps this."""
MOST_ROUNDS = 80
FINAL_ROUNDS, FINAL_SWEEPS = 30, 50


@dataclass(frozen=True)
class Refinement:
    """An area's cost for a class is its squared distance from the class's mean, less the class's `bonus`.

    A bonus is what keeps a weak class from being emptied, and is otherwise 0.
    """

    means: np.ndarray
    bonus: np.ndarray
    penalty: float

    def apply(self, scaled: np.ndarray, potts: Potts) -> tuple[np.ndarray, np.ndarray]:
        """Each area's class, and its cost for each class given its neighbours'."""
        potts.forget()
        costs = squared_distances(scaled, self.means) - self.bonus.astype(np.float32)
        return potts.solve(costs, self.penalty, FINAL_ROUNDS, FINAL_SWEEPS)


def default_cohesion(classes: int) -> float:
    """As far from chance, for this many classes, as the paper's level is for its own."""
    return 1 - (1 - PAPER_COHESION) * (1 - 1 / classes) / (1 - 1 / PAPER_CLASSES)


class _Classes:
    """Labels, with sums that are kept up as areas move."""

    def __init__(self, scaled: np.ndarray, labels: np.ndarray, count: int) -> None:
        self.scaled, self.labels, self.count = scaled, labels, count
        self.sizes = np.bincount(labels, minlength=count)
        self.means = class_means(scaled, labels, count).astype(np.float64)
        self._sums = self.means * self.sizes[:, None]

    def move(self, labels: np.ndarray) -> int:
        moved = np.flatnonzero(labels != self.labels)
        signs = (labels[moved] == np.arange(self.count)[:, None]) * 1.0 - (
            self.labels[moved] == np.arange(self.count)[:, None]
        )
        self._sums += signs @ self.scaled[moved]
        self.labels, self.sizes = labels, np.bincount(labels, minlength=self.count)
        np.divide(self._sums, self.sizes[:, None], out=self.means, where=self.sizes[:, None] > 0)
        return len(moved)

    def explained(self) -> float:
        """The variance between classes."""
        return float(self.sizes @ np.square(self.means - self._sums.sum(axis=0) / len(self.labels)).sum(axis=1)) / len(
            self.labels
        )


def refine(
    scaled: np.ndarray, graph: Graph, labels: np.ndarray, count: int, cohesion: float | None
) -> tuple[Refinement, np.ndarray] | None:
    """A refinement that starts from `labels` and leaves no class empty, with its labels; or None if there is none."""
    classes = _Classes(scaled, labels, count)
    if not len(graph.targets) or not classes.sizes.all():
        return None
    potts = Potts(graph, count)
    target = default_cohesion(count) if cohesion is None else min(cohesion, 1 - 1e-4)
    best_fit = _Classes(
        scaled, squared_distances(scaled, settle(scaled, classes.means)).argmin(axis=1), count
    ).explained()
    unit = best_fit / potts.mean_degree
    floors = np.maximum(np.minimum(classes.sizes // 4, len(scaled) // (20 * count)), 1)
    penalty, bonus = unit, np.zeros(count)
    for turn in range(MOST_ROUNDS):
        costs = squared_distances(scaled, classes.means) - bonus.astype(np.float32)
        moved = classes.move(potts.solve(costs, penalty, rounds=1, sweeps=2)[0])
        push = (1 - potts.share(classes.labels)) / (1 - target)
        if cohesion is None:
            push = min(push, (1 - KEPT_FIT) * best_fit / max(best_fit - classes.explained(), 1e-30))
        weak = classes.sizes < floors
        bonus = np.where(weak, bonus * 1.2 + 0.1 * penalty, bonus * np.where(classes.sizes > 2 * floors, 0.8, 1))
        # The steering gentles, since on a small layer the share moves in jumps that would keep it swinging.
        steered = float(
            np.clip(penalty * np.clip(push**0.7, 0.7, 1.4) ** min(30 / (turn + 1), 1) ** 2, 1e-4 * unit, 1e3 * unit)
        )
        progress((turn + 1) / MOST_ROUNDS)
        if moved <= len(scaled) // 5000 and abs(steered / penalty - 1) < 0.002 and not weak.any():
            break
        penalty = steered

    for attempt in range(60):
        found = Refinement(classes.means, bonus, penalty)
        labels = found.apply(scaled, potts)[0]
        empty = np.bincount(labels, minlength=count) == 0
        if not empty.any():
            return found, labels
        if attempt % 6 == 5:
            penalty, bonus = penalty / 2, bonus / 4
        bonus = np.where(empty, bonus * 1.3 + 0.1 * penalty, bonus)
    return None
