"""k-means with many starts: the clustering step that every method shares.

Starts run on a sample, and only the best go on to the whole table. Hamerly's (2010) bounds skip the rows that
can't change class.
"""

from __future__ import annotations

import numba
import numpy as np
from scipy import sparse

from ..runtime.feedback import InputError
from ..runtime.threads import in_parallel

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


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _square(points: np.ndarray, row: int, others: np.ndarray, other: int) -> float:
    total = np.float32(0)
    for column in range(points.shape[1]):
        gap = points[row, column] - others[other, column]
        total += gap * gap
    return total  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _seed(points: np.ndarray, draws: np.ndarray, chosen: np.ndarray) -> None:
    """k-means++: each next centre is a row drawn in proportion to its squared distance from the nearest so far."""
    nearest = np.full(len(points), 1e30)
    chosen[0] = int(draws[0] * len(points))
    for centre in range(1, len(draws)):
        total = 0.0
        for row in range(len(points)):
            nearest[row] = min(nearest[row], _square(points, row, points, chosen[centre - 1]))
            total += nearest[row]
        remaining, row = draws[centre] * total, 0
        while row < len(points) - 1 and remaining >= nearest[row]:
            remaining -= nearest[row]
            row += 1
        chosen[centre] = row


@numba.njit(cache=True, nogil=True, fastmath=True)
def _lloyd(points: np.ndarray, centres: np.ndarray, sizes: np.ndarray, settled: int) -> float:
    """Move `centres` until at most `settled` rows change class in a round. Returns the sum of squares."""
    count, classes = len(points), len(centres)
    labels, upper, lower = np.full(count, -1), np.full(count, 1e30), np.full(count, 0.0)
    sums, moves = np.full(centres.shape, 0.0), np.full(classes, 0.0)
    for _ in range(300):
        changed, furthest = 0, 0.0
        for centre in range(classes):
            furthest = max(furthest, moves[centre])
        for row in range(count):
            old = labels[row]
            upper[row] += moves[old]
            lower[row] -= furthest
            if upper[row] <= lower[row]:
                continue
            best, least, second = 0, 1e30, 1e30
            for centre in range(classes):
                square = _square(points, row, centres, centre)
                if square < least:
                    best, least, second = centre, square, least
                elif square < second:
                    second = square
            labels[row], upper[row], lower[row] = best, np.sqrt(least), np.sqrt(second)
            if best != old:
                changed += 1
                for centre, sign in ((best, 1), (old, -1)):
                    if centre >= 0:
                        sizes[centre] += sign
                        for column in range(points.shape[1]):
                            sums[centre, column] += sign * points[row, column]
        for centre in range(classes):
            moved = 0.0
            for column in range(points.shape[1] if sizes[centre] else 0):
                mean = sums[centre, column] / sizes[centre]
                moved += (mean - centres[centre, column]) ** 2
                centres[centre, column] = mean
            moves[centre] = np.sqrt(moved)
        if changed <= settled:
            break
    total = 0.0
    for row in range(count):
        total += _square(points, row, centres, labels[row])
    return total


Outcome = tuple[tuple[int, float], np.ndarray]
"""How far the smallest class falls short, and the sum of squares; and the centres."""


def _best(outcomes: list[Outcome], count: int) -> list[np.ndarray]:
    """The centres of the best outcomes, leaving out those that only repeat a better one."""
    ranked = sorted(outcomes, key=lambda outcome: outcome[0])
    repeats = [False] + [a[0] == b[0] and b[1] - a[1] <= 1e-5 * a[1] for (a, _), (b, _) in zip(ranked, ranked[1:])]
    return [centres for (_, centres), repeat in zip(ranked, repeats) if not repeat][:count]


def kmeans(points: np.ndarray, classes: int, *, seed: int, starts: int = 100) -> np.ndarray:
    """The best centres found, the largest class's first.

    A start that leaves a row alone in its class loses to any that doesn't, unless rows are scarce.
    """
    middle = points.mean(axis=0)
    points = np.ascontiguousarray(points - middle, np.float32)
    rng, size = np.random.default_rng(seed), max(SAMPLE_ROWS, 100 * classes)
    least, draws = 2 if len(points) >= 10 * classes else 1, rng.random((starts, classes))

    def run(rows: np.ndarray, centres: np.ndarray, settled: int) -> Outcome:
        sizes = np.zeros(classes, np.int64)
        squares = _lloyd(rows, centres, sizes, settled)
        return (max(least - int(sizes.min()), 0), squares), centres

    def begin(rows: np.ndarray, start: int) -> Outcome:
        chosen = np.zeros(classes, np.int64)
        _seed(rows, draws[start], chosen)
        return run(rows, rows[chosen], len(rows) // 1000)

    def finish(rows: np.ndarray, finalists: list[np.ndarray]) -> list[Outcome]:
        return in_parallel(lambda centres: run(rows, centres, len(rows) // 20_000), finalists)

    # Classes differ along the leading principal axes, so the search needs only those.
    width = max(SEARCH_WIDTH, 2 * classes)
    axes = principal_axes(points[:: len(points) // (8 * size) + 1], width) if points.shape[1] > width else None
    compact = points if axes is None else points @ axes
    if len(points) <= size:
        outcomes = in_parallel(lambda start: begin(compact, start), range(starts))
    else:
        # Samples differ between groups of starts, and are judged on a common, larger one, so no sample's quirk wins.
        samples = [compact[np.sort(rng.choice(len(points), size, replace=False))] for _ in range(FINALISTS)]
        judge = np.ascontiguousarray(compact[:: len(points) // (8 * size) + 1])
        tried = in_parallel(lambda start: begin(samples[start % FINALISTS], start)[1], range(starts))
        outcomes = in_parallel(lambda centres: run(judge, centres, len(judge)), tried)
    outcomes = finish(compact, _best(outcomes, FINALISTS))
    if axes is not None:
        outcomes = finish(points, [centres @ axes.T for centres in _best(outcomes, FINALISTS // 2)])
    (shortfall, _), centres = min(outcomes, key=lambda outcome: outcome[0])
    if shortfall == least:
        raise InputError(f"The values don't vary enough to make {classes} different classes. Lower CLASSES.")
    return (centres + middle)[largest_first(squared_distances(points, centres).argmin(axis=1), classes)]


def known_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's mean of the values that it has; NaN where it has none."""
    known = ~np.isnan(values)
    if known.all() and np.bincount(labels, minlength=classes).all():
        return class_means(values, labels, classes)
    with np.errstate(invalid="ignore"):
        return class_means(np.where(known, values, 0), labels, classes) / class_means(known * 1.0, labels, classes)
