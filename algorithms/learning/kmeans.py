"""k-means with many starts: the clustering step that every method shares.

Starts run on a sample, and only the best go on to the whole table.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..runtime.feedback import InputError
from ..runtime.threads import in_parallel
from .lloyd import Points

SAMPLE_ROWS = 4000
FINALISTS = 8
SEARCH_WIDTH = 32


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Rows by centres."""
    centres = centres.astype(points.dtype, copy=False)
    distances = points @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", centres, centres)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    return np.maximum(distances, 0, out=distances)


def class_means(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's mean row; zeros for an empty class."""
    rows = np.arange(len(labels) + 1)
    members = sparse.csc_array((np.ones(len(labels), points.dtype), labels, rows), shape=(classes, len(labels)))
    return (members @ points) / np.maximum(np.bincount(labels, minlength=classes), 1)[:, None].astype(points.dtype)


def largest_first(labels: np.ndarray, classes: int) -> np.ndarray:
    """The classes in order of size, ties going to the one that appears first."""
    firsts = np.full(classes, len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    return np.lexsort([firsts, -np.bincount(labels, minlength=classes)])


def distinct_rows(points: np.ndarray, enough: int) -> int:
    """How many of the rows differ by more than rounding, counting no further than `enough`."""
    tolerance = 1e-5 * float(np.abs(points[:: len(points) // 1000 + 1]).max())
    for rows in (points[:: len(points) // (10 * enough) + 1], points):  # a few rows usually settle it
        found = 0
        while len(rows) and found < enough:
            rows, found = rows[np.abs(rows - rows[0]).max(axis=1) > tolerance], found + 1
        if found == enough:
            break
    return found


def principal_axes(points: np.ndarray, count: int) -> np.ndarray:
    """The first `count` principal axes as columns, each with its largest loading positive."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :count]
    return (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])).astype(points.dtype)


@dataclass(frozen=True)
class _Outcomes:
    """Where some starts have led: each one's centres, its classes' sizes and its sum of squares."""

    centres: np.ndarray
    sizes: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, work: Callable[[Any], tuple[np.ndarray, ...]], groups: Iterable[Any]) -> _Outcomes:
        return cls(*map(np.concatenate, zip(*in_parallel(work, groups))))

    def best(self, count: int, least: int) -> np.ndarray:
        """The centres of the best, without repeats. One with a class of under `least` rows loses to any without."""
        shortfalls = np.maximum(least - self.sizes.min(axis=1), 0)
        order = np.lexsort([self.squares, shortfalls])
        squares = self.squares[order]
        repeats = (np.diff(shortfalls[order]) == 0) & (np.diff(squares) <= 1e-5 * squares[:-1])
        return self.centres[order[np.append(True, ~repeats)][:count]]


class KMeans:
    """Points that are made ready once, for k-means with any number of classes."""

    def __init__(self, points: np.ndarray) -> None:
        self.middle = points.mean(axis=0)
        self.points = Points.of(points - self.middle)
        self._compact: dict[tuple[int, int], tuple[np.ndarray | None, Points]] = {}
        self._found: dict[tuple[int, int, int], np.ndarray] = {}

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances, as rows by centres."""
        return self.points.distances(centres - self.middle)

    def _leading(self, width: int, step: int) -> tuple[np.ndarray | None, Points]:
        """The leading principal axes of every so many rows, and the points on them; or None if there are no more."""
        table = self.points.table
        if table.shape[1] <= width:
            return None, self.points
        if (width, step) not in self._compact:
            axes = principal_axes(table[::step], width)
            self._compact[width, step] = axes, Points.of(table @ axes)
        return self._compact[width, step]

    def labels(self, centres: np.ndarray) -> np.ndarray:
        return self.distances(centres).argmin(axis=1)

    def centres(self, classes: int, *, seed: int, starts: int = 100) -> np.ndarray:
        """As the function `kmeans`. They are searched for only once."""
        if (classes, seed, starts) not in self._found:
            self._found[classes, seed, starts] = self._search(classes, seed, starts)
        return self._found[classes, seed, starts]

    def _search(self, classes: int, seed: int, starts: int) -> np.ndarray:
        count, rng, size = len(self.points), np.random.default_rng(seed), max(SAMPLE_ROWS, 100 * classes)
        least, step = 2 if count >= 10 * classes else 1, count // (8 * size) + 1
        draws = rng.random((starts, classes))
        groups = [draws[first::FINALISTS] for first in range(min(starts, FINALISTS))]

        def begin(rows: Points, draws: np.ndarray) -> tuple[np.ndarray, ...]:
            return rows.settle(rows.seeds(draws), len(rows) // 1000)

        def finish(rows: Points, finalists: np.ndarray) -> _Outcomes:
            return _Outcomes.of(lambda centres: rows.settle(centres[None], count // 20_000), finalists)

        # Classes differ along the leading principal axes, so the search needs only those.
        axes, compact = self._leading(max(SEARCH_WIDTH, 2 * classes), step)
        if count <= size:
            outcomes = _Outcomes.of(lambda draws: begin(compact, draws), groups)
        else:
            # Samples differ between groups of starts, and are judged on a common, larger one, so that no quirk wins.
            samples = [np.sort(rng.choice(count, size, replace=False)) for _ in groups]
            judge = Points.of(compact.table[::step]) if step > 1 else compact

            def on_sample(group: int) -> tuple[np.ndarray, ...]:
                return judge.settle(begin(Points.of(compact.table[samples[group]]), groups[group])[0], len(judge))

            outcomes = _Outcomes.of(on_sample, range(len(groups)))
        outcomes = finish(compact, outcomes.best(FINALISTS, least))
        if axes is not None:
            outcomes = finish(self.points, outcomes.best(FINALISTS // 2, least) @ axes.T)
        if not outcomes.sizes.min(axis=1).any():
            raise InputError(f"The values don't vary enough to make {classes} different classes. Lower CLASSES.")
        (centres,) = outcomes.best(1, least)
        return (centres + self.middle)[largest_first(self.points.distances(centres).argmin(axis=1), classes)]


def kmeans(points: np.ndarray, classes: int, *, seed: int, starts: int = 100) -> np.ndarray:
    """The best centres found, the largest class's first.

    A start that leaves a row alone in its class loses to any that doesn't, unless rows are scarce.
    """
    return KMeans(points).centres(classes, seed=seed, starts=starts)


def known_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's mean of the values that it has; NaN where it has none."""
    known = ~np.isnan(values)
    if known.all() and np.bincount(labels, minlength=classes).all():
        return class_means(values, labels, classes)
    with np.errstate(invalid="ignore"):
        return class_means(np.where(known, values, 0), labels, classes) / class_means(known * 1.0, labels, classes)
