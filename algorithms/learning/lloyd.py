"""The compiled loops of k-means, which measure 16 rows at a time against each centre."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np

from .simd import full, least, load, minimum, store, where_less

ROWS = 16
"""The rows in a block: one for each lane of a vector."""
MOST_ROUNDS = 300
FAR = 1e30


@numba.njit(cache=True, nogil=True)
def _transpose(points: np.ndarray, blocks: np.ndarray) -> None:
    for row in range(len(points)):
        for column in range(points.shape[1]):
            blocks[row // ROWS, column, row % ROWS] = points[row, column]


@numba.njit(cache=True, nogil=True, inline="always")
def _measure(values: np.ndarray, block: int, centres: np.ndarray, squares: np.ndarray) -> None:
    """Put a block's squared distances from each centre in `squares`, which has room for three centres more."""
    classes, columns = centres.shape
    # Four sums at once keep the processor busy, where one would wait for its own last step.
    for first in range(0, classes, 4):
        second, third, fourth = min(first + 1, classes - 1), min(first + 2, classes - 1), min(first + 3, classes - 1)
        sum_1 = sum_2 = sum_3 = sum_4 = full(0, ROWS)
        for column in range(columns):
            rows = load(values, (block * columns + column) * ROWS, ROWS)
            gap_1, gap_2 = rows - full(centres[first, column], ROWS), rows - full(centres[second, column], ROWS)
            gap_3, gap_4 = rows - full(centres[third, column], ROWS), rows - full(centres[fourth, column], ROWS)
            sum_1, sum_2 = sum_1 + gap_1 * gap_1, sum_2 + gap_2 * gap_2
            sum_3, sum_4 = sum_3 + gap_3 * gap_3, sum_4 + gap_4 * gap_4
        store(squares, first * ROWS, sum_1)
        store(squares, (first + 1) * ROWS, sum_2)
        store(squares, (first + 2) * ROWS, sum_3)
        store(squares, (first + 3) * ROWS, sum_4)


@numba.njit(cache=True, nogil=True)
def _distances(values: np.ndarray, centres: np.ndarray, distances: np.ndarray) -> None:
    squares = np.empty((len(centres) + 3) * ROWS, np.float32)
    for block in range(-(-len(distances) // ROWS)):
        _measure(values, block, centres, squares)
        for lane in range(min(ROWS, len(distances) - block * ROWS)):
            for centre in range(len(centres)):
                distances[block * ROWS + lane, centre] = squares[centre * ROWS + lane]


@numba.njit(cache=True, nogil=True)
def _seed(values: np.ndarray, count: int, draws: np.ndarray, centres: np.ndarray) -> None:
    """k-means++: each next centre is a row drawn in proportion to its squared distance from the nearest so far."""
    nearest, columns = np.full(-(-count // ROWS) * ROWS, FAR, np.float32), centres.shape[1]
    squares, row = np.empty(4 * ROWS, np.float32), int(draws[0] * count)
    for centre in range(len(centres)):
        if centre:
            last = centres[centre - 1 : centre]
            for block in range(len(nearest) // ROWS):
                _measure(values, block, last, squares)
                store(nearest, block * ROWS, minimum(load(nearest, block * ROWS, ROWS), load(squares, 0, ROWS)))
            total = 0.0
            for row in range(count):
                total += nearest[row]
            remaining, row = draws[centre] * total, 0
            while row < count - 1 and remaining >= nearest[row]:
                remaining -= nearest[row]
                row += 1
        for column in range(columns):
            centres[centre, column] = values[(row // ROWS * columns + column) * ROWS + row % ROWS]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _lloyd(values: np.ndarray, points: np.ndarray, centres: np.ndarray, sizes: np.ndarray, settled: int) -> float:
    """Move `centres` until at most `settled` rows change class in a round. Returns the sum of squares."""
    count, (classes, columns) = len(points), centres.shape
    blocks, sums, total = -(-count // ROWS), np.zeros(centres.shape), 0.0
    labels, found = np.full(blocks * ROWS, -1, np.float32), np.empty(ROWS, np.float32)
    squares, nearest = np.empty((classes + 3) * ROWS, np.float32), np.empty(blocks * ROWS, np.float32)
    for _ in range(MOST_ROUNDS):
        changed = 0
        for block in range(blocks):
            _measure(values, block, centres, squares)
            lowest, best, start = load(squares, 0, ROWS), full(0, ROWS), block * ROWS
            for centre in range(1, classes):
                square = load(squares, centre * ROWS, ROWS)
                lowest, best = minimum(square, lowest), where_less(square, lowest, full(centre, ROWS), best)
            store(nearest, start, lowest)
            before = load(labels, start, ROWS)
            if least(minimum(best - before, before - best)) == 0:
                continue
            store(found, 0, best)
            for row in range(start, min(start + ROWS, count)):
                old, new = int(labels[row]), int(found[row - start])
                if new != old:
                    changed += 1
                    sizes[new] += 1
                    for column in range(columns):
                        sums[new, column] += points[row, column]
                    if old >= 0:
                        sizes[old] -= 1
                        for column in range(columns):
                            sums[old, column] -= points[row, column]
            store(labels, start, best)
        # A class's sum of squares falls by its size times the square of its centre's move to its mean.
        total = 0.0
        for centre in range(classes):
            for column in range(columns if sizes[centre] else 0):
                mean = sums[centre, column] / sizes[centre]
                total -= sizes[centre] * (mean - centres[centre, column]) ** 2
                centres[centre, column] = mean
        if changed <= settled:
            break
    for row in range(count):
        total += nearest[row]
    return max(total, 0.0)


@numba.njit(cache=True, nogil=True)
def _seed_each(values: np.ndarray, count: int, draws: np.ndarray, centres: np.ndarray) -> None:
    for start in range(len(centres)):
        _seed(values, count, draws[start], centres[start])


@numba.njit(cache=True, nogil=True)
def _lloyd_each(
    values: np.ndarray, points: np.ndarray, centres: np.ndarray, sizes: np.ndarray, settled: int
) -> np.ndarray:
    totals = np.empty(len(centres))
    for start in range(len(centres)):
        totals[start] = _lloyd(values, points, centres[start], sizes[start], settled)
    return totals


@dataclass(frozen=True)
class Points:
    """A table that is to be measured against centres many times. `blocks` has it 16 rows at a time, by column."""

    table: np.ndarray
    blocks: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> Points:
        table = np.require(table, np.float32, ["C", "W"])
        blocks = np.zeros((-(-len(table) // ROWS), table.shape[1], ROWS), np.float32)
        _transpose(table, blocks)
        return cls(table, blocks.ravel())

    def __len__(self) -> int:
        return len(self.table)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances, as rows by centres."""
        distances = np.empty((len(self), len(centres)), np.float32)
        _distances(self.blocks, np.array(centres, np.float32, order="C"), distances)
        return distances

    def seeds(self, draws: np.ndarray) -> np.ndarray:
        """The first centres of each of some starts, from a row of `draws` between 0 and 1 with one for each class."""
        centres = np.empty((*draws.shape, self.table.shape[1]), np.float32)
        _seed_each(self.blocks, len(self), np.ascontiguousarray(draws), centres)
        return centres

    def settle(self, centres: np.ndarray, settled: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take Lloyd's steps from each start's `centres`, until at most `settled` rows change class in one.

        Returns each start's centres, its classes' sizes and its sum of squares.
        """
        centres, sizes = np.array(centres, np.float32, order="C"), np.zeros(centres.shape[:2], np.int64)
        return centres, sizes, _lloyd_each(self.blocks, self.table, centres, sizes, settled)
