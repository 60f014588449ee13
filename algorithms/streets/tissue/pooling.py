"""Sums over all that lies near a point, weighted by distance."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numba
import numpy as np
from scipy import spatial

from ...runtime.threads import in_parallel

BLOCK_POINTS = 8192
ROWS_IN_RADIUS = 3


class Index:
    """Points sorted into rows, and by x within each, so that those within `radius` of a place are a few runs.

    The runs also hold some points up to a row further away. Rows count from `bottom`, or else from the lowest point.
    """

    def __init__(self, xy: np.ndarray, radius: float, bottom: float | None = None) -> None:
        self._radius, self._bottom = radius, xy[:, 1].min() if bottom is None else bottom
        rows = (xy[:, 1] - self._bottom) // (radius / ROWS_IN_RADIUS)
        self.order = np.argsort(rows * (np.ptp(xy[:, 0]) + 1) + xy[:, 0])
        self._x, self._row_starts = xy[self.order, 0], np.append(0, np.cumsum(np.bincount(rows.astype(np.int64))))

    def runs(self, at: np.ndarray) -> np.ndarray:
        """For each point of `at`, the starts and stops within `order` of runs that hold all within the radius."""
        return _runs(self._x, self._row_starts, at - [0, self._bottom], self._radius)

    def in_blocks(self, at: np.ndarray, work: Callable[[slice, np.ndarray], np.ndarray]) -> np.ndarray:
        """The rows that `work` gives for each block of `at` and its runs, using every core."""
        blocks = [slice(start, start + BLOCK_POINTS) for start in range(0, max(len(at), 1), BLOCK_POINTS)]
        return np.concatenate(in_parallel(lambda block: work(block, self.runs(at[block])), blocks))


@numba.njit(cache=True, nogil=True)
def _runs(xs: np.ndarray, row_starts: np.ndarray, at: np.ndarray, radius: float) -> np.ndarray:
    runs, height = np.zeros((len(at), 2 * ROWS_IN_RADIUS + 1, 2), np.int64), radius / ROWS_IN_RADIUS
    for point in range(len(at)):
        x, y = at[point, 0], at[point, 1]
        lowest = int(np.floor(y / height)) - ROWS_IN_RADIUS
        for row in range(max(lowest, 0), min(lowest + runs.shape[1], len(row_starts) - 1)):
            gap = max(row * height - y, y - (row + 1) * height, 0.0)
            reach, end = np.sqrt(max(radius**2 - gap**2, 0.0)), row_starts[row + 1]
            start = stop = row_starts[row] + np.searchsorted(xs[row_starts[row] : end], x - reach)
            while stop < end and xs[stop] <= x + reach:
                stop += 1
            runs[point, row - lowest, 0], runs[point, row - lowest, 1] = start, stop
    return runs


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sums(xy: np.ndarray, values: np.ndarray, at: np.ndarray, runs: np.ndarray, radius: float) -> np.ndarray:
    sums, inverse = np.zeros((len(at), values.shape[1]), np.float32), 1 / radius**2
    for point in range(len(at)):
        total = sums[point]
        for start, stop in runs[point]:
            for other in range(start, stop):
                square = (xy[other, 0] - at[point, 0]) ** 2 + (xy[other, 1] - at[point, 1]) ** 2
                weight = np.float32(max(1 - square * inverse, 0.0) ** 2)
                for column in range(values.shape[1]):
                    total[column] += weight * values[other, column]
    return sums


class Kernel:
    """Sums the `values` at `xy` around any points, weighted by (1 - (distance / radius)²)².

    This is the quartic kernel of QGIS's heatmaps. Divide by `kernel_area` for a density.
    """

    def __init__(self, xy: np.ndarray, values: np.ndarray, radius: float) -> None:
        self._index, self._radius = Index(xy, radius), radius
        self._xy, self._values = xy[self._index.order], np.ascontiguousarray(values[self._index.order], np.float32)

    def sums(self, at: np.ndarray) -> np.ndarray:
        return self._index.in_blocks(
            at, lambda block, runs: _sums(self._xy, self._values, at[block], runs, self._radius)
        )


def kernel_sums(xy: np.ndarray, values: np.ndarray, at: np.ndarray, radius: float) -> np.ndarray:
    return Kernel(xy, values, radius).sums(at)


def kernel_area(radius: float) -> float:
    """The kernel's weights summed over the ground, in square metres."""
    return np.pi * radius**2 / 3


class KernelMeans:
    """As `Kernel`, for the means of `values` that also have `weights` of their own."""

    def __init__(self, xy: np.ndarray, values: np.ndarray, weights: np.ndarray, radius: float) -> None:
        self._xy, self._values = xy, values
        self._kernel = Kernel(xy, weights[:, None] * np.column_stack([np.ones(len(xy)), values]), radius)

    @cached_property
    def _tree(self) -> spatial.KDTree:
        return spatial.KDTree(self._xy)

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, and the sums of the weights. A point with nothing within the radius takes the nearest values."""
        sums = self._kernel.sums(points)
        means, alone = sums[:, 1:] / np.maximum(sums[:, :1], 1e-9), sums[:, 0] < 1e-6
        if alone.any():
            means[alone] = self._values[self._tree.query(points[alone])[1]]
        return means, sums[:, 0]


def kernel_means(
    xy: np.ndarray, values: np.ndarray, weights: np.ndarray, at: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    return KernelMeans(xy, values, weights, radius).at(at)
