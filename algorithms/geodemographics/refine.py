"""Refinement: moves areas between classes, so that they fit their classes as well as they can at a given cohesion.

The objective is the sum of squared distances from each area to its class's mean, plus a penalty for each link between
different classes (a Potts model). Refinement alternates between the best classes for given means and the best means
for given classes. Meanwhile it searches for the penalty that gives the cohesion wanted.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numba
import numpy as np

from ..learning.kmeans import class_means, squared_distances
from ..runtime.feedback import progress
from .areas import Areas
from .potts import Potts
from .refinement import NO_MARGIN, Refinement

PAPER_COHESION, PAPER_CLASSES = 0.88, 8
KEPT_FIT = 0.904
"""With no cohesion given, the classes explain at least this share of the variance that k-means explains.

Nine tenths are promised. The margin is for SED, which counts in full the extreme values that scaling pulls in.
"""
MOST_PULL = 4
"""With no cohesion given, all of an area's neighbours together weigh at most so many times k-means' SED.

They may overrule noise, and not a clear difference: the borders between clean classes stay where they are.
"""
MOST_ROUNDS = 80
MOST_CORRECTIONS = 12
CLOSE_ENOUGH = 0.002
"""The search ends this near to its goal, in cohesion or in the share of k-means' explained variance."""


def default_cohesion(classes: int) -> float:
    """As far from chance, for this many classes, as the paper's level is for its own."""
    return 1 - (1 - PAPER_COHESION) * (1 - 1 / classes) / (1 - 1 / PAPER_CLASSES)


@numba.njit(cache=True, nogil=True)
def _move(scaled: np.ndarray, before: np.ndarray, after: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> int:
    moved = 0
    for area in range(len(scaled)):
        old, new = before[area], after[area]
        if old != new:
            moved += 1
            sizes[old] -= 1
            sizes[new] += 1
            for column in range(scaled.shape[1]):
                sums[old, column] -= scaled[area, column]
                sums[new, column] += scaled[area, column]
    return moved


class _Classes:
    """Labels, with the classes' sizes and means, which are kept up to date as areas move."""

    def __init__(self, scaled: np.ndarray, labels: np.ndarray, count: int) -> None:
        self.scaled, self.labels = scaled, labels.astype(np.int32)
        self.sizes = np.bincount(labels, minlength=count)
        self.means = class_means(scaled, labels, count).astype(np.float64)
        self._sums = self.means * self.sizes[:, None]

    def move(self, labels: np.ndarray) -> int:
        """Adopt `labels`, and return how many areas changed class."""
        moved = _move(self.scaled, self.labels, labels, self._sums, self.sizes)
        self.labels = labels
        np.divide(self._sums, self.sizes[:, None], out=self.means, where=self.sizes[:, None] > 0)
        return moved

    def explained(self) -> float:
        """The variance between classes."""
        overall = self._sums.sum(axis=0) / len(self.labels)
        return float(self.sizes @ np.square(self.means - overall).sum(axis=1)) / len(self.labels)


@dataclass(frozen=True)
class Goal:
    """The cohesion to reach, and what may be given up for it.

    The classes must explain `kept_fit` of `best_fit`, the variance that k-means explains. `most_pull` bounds the
    penalty on all the links of an average area. With `keep_sizes` no class may shrink far, or below `smallest`.
    """

    cohesion: float
    best_fit: float
    kept_fit: float
    most_pull: float
    keep_sizes: bool = True
    smallest: int = 1

    @classmethod
    def of(cls, areas: Areas, plain: np.ndarray, count: int, cohesion: float | None) -> Goal:
        """The goal for the user's `cohesion`, or the default one. `plain` are the labels of k-means."""
        classes = _Classes(areas.scaled, plain, count)
        best_fit = classes.explained()
        if cohesion is None:
            unexplained = areas.variance - best_fit
            goal = cls(default_cohesion(count), best_fit, KEPT_FIT, MOST_PULL * unexplained)
        else:
            goal = cls(cohesion, best_fit, 0.0, 1e3 * best_fit)
        return dataclasses.replace(goal, smallest=int(goal.least_sizes(classes.sizes).min()))

    def least_sizes(self, sizes: np.ndarray) -> np.ndarray:
        """How small classes that start with these sizes may become."""
        if not self.keep_sizes:
            return np.minimum(sizes, 2)
        half = np.minimum(sizes // 2, sizes.sum() // (3 * len(sizes)))
        return np.maximum(half, np.minimum(sizes, 3)).clip(min=self.smallest)

    def room(self, cohesion: float, explained: float) -> float:
        """Positive if such classes could take a higher penalty, and negative if they have gone too far."""
        return min(self.cohesion - cohesion, explained / self.best_fit - self.kept_fit)


class _PenaltySearch:
    """Finds a penalty by multiplying or dividing it by a factor, which shrinks each time the search turns back.

    This is bisection, except that the factor slowly grows again, because the answer drifts as the means move.
    """

    LARGEST_STEP = 0.35
    """The logarithm of the largest factor."""

    def __init__(self, goal: Goal, mean_degree: float) -> None:
        usual = goal.best_fit / mean_degree
        self._least = 1e-4 * usual
        self._most = max(goal.most_pull / mean_degree, self._least)
        self._step, self._raised = self.LARGEST_STEP, True
        self.penalty = min(usual, self._most)

    def adjust(self, room: float) -> float:
        """Raise the penalty if there is `room`, and otherwise lower it. Returns the relative change."""
        turned, self._raised = (room > 0) != self._raised, room > 0
        self._step = max(self._step / 2, 1e-3) if turned else min(self._step * 1.2, self.LARGEST_STEP)
        before, factor = self.penalty, np.exp(self._step if self._raised else -self._step)
        self.penalty = float(np.clip(before * factor, self._least, self._most))
        return abs(self.penalty / before - 1)

    def restart(self, step: float) -> None:
        self._step = step


@dataclass(frozen=True)
class Refined:
    """A refinement, with the labels that it gives, their cohesion and the variance that they explain."""

    refinement: Refinement
    labels: np.ndarray
    cohesion: float
    explained: float

    def objective(self, penalty: float, mean_degree: float) -> float:
        """Refinement's objective for an average area, less the total variance."""
        return penalty * mean_degree * (1 - self.cohesion) / 2 - self.explained


def refine(areas: Areas, start: np.ndarray, count: int, goal: Goal) -> Refined | None:
    """The refinement that the labels `start` lead to, or None if it can't keep every class and enough of the fit."""
    scaled, potts = areas.scaled, areas.potts
    classes = _Classes(scaled, start, count)
    if not classes.sizes.all() or not potts.mean_degree:
        return None
    least_sizes = goal.least_sizes(classes.sizes)
    search, held = _PenaltySearch(goal, potts.mean_degree), np.zeros(count, np.int64)

    def hold_dwindling(labels: np.ndarray) -> bool:
        """Start to hold areas in any class that has become too small, and say whether there was one."""
        dwindling = (held == 0) & (np.bincount(labels, minlength=count) < least_sizes)
        held[dwindling] = least_sizes[dwindling]
        return bool(dwindling.any())

    messages = potts.silence(count)
    for turn in range(MOST_ROUNDS):
        distances = areas.kmeans.distances(classes.means)
        costs = Refinement.holding(distances, classes.means, search.penalty, held).costs(distances, potts)
        labels = potts.solve(costs, search.penalty, rounds=1, sweeps=2, messages=messages)[0]
        if hold_dwindling(labels):
            continue  # before its mean can shrink onto a few odd areas
        moved = classes.move(labels)
        change = search.adjust(goal.room(potts.share(labels), classes.explained()))
        progress((turn + 1) / MOST_ROUNDS)
        if moved <= len(scaled) // 5000 and change < 0.005:
            break

    # A saved model solves from scratch, which gives slightly other labels, so the penalty is corrected on those.
    means, tried = classes.means.copy(), []
    distances = squared_distances(scaled, means)
    search.restart(0.05)
    for _ in range(MOST_CORRECTIONS):
        refinement = Refinement.holding(distances, means, search.penalty, held)
        labels = refinement.solve(distances, potts)[0]
        if hold_dwindling(labels):
            continue
        classes.move(labels)
        found = Refined(refinement, labels, potts.share(labels), classes.explained())
        room = goal.room(found.cohesion, found.explained)
        if classes.sizes.all() and found.explained >= goal.kept_fit * goal.best_fit:
            tried.append((abs(room), found))
            if abs(room) < CLOSE_ENOUGH:
                break
        if not search.adjust(room):
            break
    return min(tried, key=lambda each: each[0])[1] if tried else None


def unrefined(scaled: np.ndarray, potts: Potts, centres: np.ndarray) -> Refined:
    """Each area in the class of its nearest centre, as a refinement with no penalty."""
    refinement = Refinement(centres, np.full(len(centres), NO_MARGIN), 0.0)
    labels = refinement.apply(scaled, potts)[0]
    return Refined(refinement, labels, potts.share(labels), _Classes(scaled, labels, len(centres)).explained())


def beats(found: Refined, other: Refined, mean_degree: float) -> bool:
    """Whether `found` fits better than `other` at a like cohesion, with a lower objective under either penalty."""
    terms = max(found.refinement.penalty, other.refinement.penalty), mean_degree
    as_cohesive = found.cohesion > other.cohesion - 2 * CLOSE_ENOUGH
    return as_cohesive and found.explained > other.explained and found.objective(*terms) < other.objective(*terms)
