"""k-means with many starts: the clustering step that every method shares.

Starts run on a sample, and only the best go on to the whole table. Hamerly's (2010) bounds skip the rows that
can't change class.
"""

from __future__ import annotations

import numba
import numpy as np
from scipy import sparse

from ..feedback import InputError
from ..threads import in_parallel

SAMPLE_ROWS = 4000
FINALISTS = 8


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


def candidates(points: np.ndarray, classes: int, *, seed: int, starts: int = 100) -> list[np.ndarray]:
    """The centres that the best starts settle on, best first.

    A start that leaves a row alone in its class loses to any that doesn't, unless rows are scarce.
    """
    middle = points.mean(axis=0)
    points = np.ascontiguousarray(points - middle, np.float32)
    rng = np.random.default_rng(seed)
    size = max(SAMPLE_ROWS, 100 * classes)
    least = 2 if len(points) >= 10 * classes else 1

    def run(rows: np.ndarray, centres: np.ndarray, settled: int) -> tuple[tuple[int, float], np.ndarray]:
        sizes = np.zeros(classes, np.int64)
        squares = _lloyd(rows, centres, sizes, settled)
        return (max(least - int(sizes.min()), 0), squares), centres

    def begin(rows: np.ndarray, draws: np.ndarray) -> tuple[tuple[int, float], np.ndarray]:
        chosen = np.zeros(classes, np.int64)
        _seed(rows, draws, chosen)
        return run(rows, rows[chosen], len(rows) // 1000)

    if len(points) <= size:
        outcomes = in_parallel(lambda draws: begin(points, draws), rng.random((starts, classes)))
    else:
        # Samples differ between groups of starts, and are judged on a common, larger one, so no sample's quirk wins.
        samples = [points[np.sort(rng.choice(len(points), size, replace=False))] for _ in range(FINALISTS)]
        judge = points[:: len(points) // (8 * size) + 1]
        draws = rng.random((starts, classes))
        tried = in_parallel(lambda start: begin(samples[start % FINALISTS], draws[start])[1], range(starts))
        outcomes = in_parallel(lambda centres: run(judge, centres, len(judge)), tried)
    outcomes.sort(key=lambda outcome: outcome[0])
    outcomes = in_parallel(lambda outcome: run(points, outcome[1], len(points) // 20_000), outcomes[:FINALISTS])
    outcomes.sort(key=lambda outcome: outcome[0])
    if outcomes[0][0][0] == least:
        raise InputError(f"The values don't vary enough to make {classes} different classes. Lower CLASSES.")
    return [centres + middle for score, centres in outcomes if score[0] == outcomes[0][0][0]]


def kmeans(points: np.ndarray, classes: int, *, seed: int, starts: int = 100) -> np.ndarray:
    """The best centres found, the largest class's first."""
    centres = candidates(points, classes, seed=seed, starts=starts)[0]
    return centres[largest_first(squared_distances(points, centres).argmin(axis=1), classes)]


def settle(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The nearby centres that Lloyd's algorithm comes to from these."""
    centres = np.array(centres, np.float32)
    _lloyd(np.ascontiguousarray(points, np.float32), centres, np.zeros(len(centres), np.int64), len(points) // 1000)
    return centres
