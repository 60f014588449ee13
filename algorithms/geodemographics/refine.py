"""Refinement: moves areas between classes to lower their distance from the class mean at a given cohesion.

It alternates two steps, the classes for given means (`potts`) and the means for given classes,
while steering the penalty on unlike neighbours until the wanted share of links join the same class.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graphs.graph import Graph
from ..learning.kmeans import class_means, settle, squared_distances
from ..runtime.feedback import progress
from .potts import Potts

PAPER_COHESION, PAPER_CLASSES = 0.88, 8
KEPT_FIT = 0.8
"""The share of k-means' explained variance below which the default cohesion is eased. NAGAE as published keeps this."""
MOST_PULL = 4
"""By default, all of an area's neighbours together weigh at most so many times k-means' SED.

They may overrule noise, and not a clear difference: the borders between clean classes stay where they are.
"""
NO_MARGIN = 1e30
MOST_ROUNDS = 80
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
        potts.forget()
        costs = self.costs(squared_distances(scaled, self.means), potts)
        return potts.solve(costs, self.penalty, FINAL_ROUNDS, FINAL_SWEEPS)


def _leads(distances: np.ndarray, label: int) -> np.ndarray:
    """By how much each area is nearer to a class than to any other."""
    return np.delete(distances, label, axis=1).min(axis=1) - distances[:, label]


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
    noise = max(float(scaled.var(axis=0, dtype=np.float64).sum()) - best_fit, 0) / potts.mean_degree
    most = 1e3 * unit if cohesion is not None else max(MOST_PULL * noise, 1e-4 * unit)
    penalty = min(unit, most)
    floors = np.minimum(classes.sizes, 2)
    if cohesion is None:  # holding more would put a high cohesion, which the user asked for, out of reach
        floors = np.maximum(floors, np.minimum(classes.sizes // 2, len(scaled) // (3 * count)))
    weak = np.zeros(count, bool)
    for turn in range(MOST_ROUNDS):
        distances = squared_distances(scaled, classes.means)
        costs = Refinement.holding(distances, classes.means, penalty, floors * weak).costs(distances, potts)
        labels = potts.solve(costs, penalty, rounds=1, sweeps=2)[0]
        if (failing := ~weak & (np.bincount(labels, minlength=count) < floors)).any():
            weak |= failing
            continue  # before its mean can shrink onto a few odd areas
        moved, push = classes.move(labels), (1 - potts.share(labels)) / (1 - target)
        if cohesion is None:
            push = min(push, (1 - KEPT_FIT) * best_fit / max(best_fit - classes.explained(), 1e-30))
        # The steering gentles, since on a small layer the share moves in jumps that would keep it swinging.
        factor = np.clip(push**0.7, 0.7, 1.4) ** min(30 / (turn + 1), 1) ** 2
        steered = float(np.clip(penalty * factor, 1e-4 * unit, most))
        progress((turn + 1) / MOST_ROUNDS)
        if moved <= len(scaled) // 5000 and abs(steered / penalty - 1) < 0.002:
            break
        penalty = steered

    distances = squared_distances(scaled, classes.means)
    while True:
        found = Refinement.holding(distances, classes.means, penalty, floors * weak)
        labels = found.apply(scaled, potts)[0]
        sizes = np.bincount(labels, minlength=count)
        if weak[sizes < floors].all():
            return (found, labels) if sizes.all() else None
        weak |= sizes < floors
