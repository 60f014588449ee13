"""Splits each class again, as supergroups are split into groups (1a) and those into subgroups (1a1).

The splits go by the areas' own values alone, so a pocket that smoothing drew into a class shows as a subclass.
"""

from __future__ import annotations

from collections.abc import Callable
from string import ascii_lowercase

import numpy as np

from ..learning.kmeans import class_means, distinct_rows, kmeans, principal_axes, squared_distances
from ..runtime.feedback import listed, log
from ..tables.data import Columns
from .options import ClassifyOptions, MethodOptions
from .partition import Partition, stretched

MOST_COST = 0.03
"""By what share a class's sum of squares may rise, so that its subclasses show its pockets better."""

Splitter = Callable[[str, np.ndarray], "np.ndarray | int"]
"""Given a class's code and its areas, returns their subclasses, counting from 0."""


def split_classes(labels: np.ndarray, tiers: int, split: Splitter) -> Columns:
    """The codes of tiers 2 and on."""
    codes, columns = (labels + 1).astype("U8"), {}
    for tier in range(2, tiers + 1):
        endings = np.array(list(ascii_lowercase if tier == 2 else "123456789"))
        parents, codes = codes, codes.copy()
        for code in np.unique(parents).tolist():
            areas = np.flatnonzero(parents == code)
            codes[areas] = np.char.add(code, endings[split(code, areas)])
        columns[f"class_{tier}"] = codes
    return columns


def _k_means(
    points: np.ndarray, count: int, options: MethodOptions, emphasis: np.ndarray | None
) -> tuple[Partition, float]:
    """A partition of the points, and its sum of squares with no emphasis."""
    space = stretched(points, emphasis)
    centres = kmeans(space, count, seed=options.learning.seed, starts=options.starts)
    labels = squared_distances(space, centres).argmin(axis=1)
    means = class_means(points, labels, count)
    squares = float(np.square(points - means[labels]).sum(dtype=np.float64))
    return Partition(means, None, np.arange(count), emphasis=emphasis), squares


def fit_tiers(
    labels: np.ndarray,
    scaled: np.ndarray,
    misfit: np.ndarray,
    options: ClassifyOptions,
    renumber: Callable[[str, Partition], Partition] | None = None,
) -> dict[str, Partition]:
    """Each class's partition, by its code. One with too few different areas is split into fewer, or not at all.

    A pocket is an area that resembles another class. So in a top class that has misfits, the directions in which the
    top classes differ count double, unless that costs too much fit. `renumber` may reorder the subclasses.
    """
    partitions, short, means = {}, [], class_means(scaled, labels, options.classes)
    between = principal_axes(means, options.classes - 1) if options.classes <= scaled.shape[1] else None

    def split(code: str, areas: np.ndarray) -> np.ndarray | int:
        points = scaled[areas]
        count = min(distinct_rows(points, options.subclasses), len(points) // 2)
        if count < options.subclasses:
            short.append(code)
        if count < 2:
            return 0
        partition, squares = _k_means(points, count, options.fitting, None)
        if between is not None and code.isdigit() and misfit[areas].any():
            emphasised, its_squares = _k_means(points, count, options.fitting, between)
            if its_squares <= (1 + MOST_COST) * squares:
                partition = emphasised
        partitions[code] = partition = renumber(code, partition) if renumber else partition
        return np.argsort(partition.order)[partition.distances(points).argmin(axis=1)]

    split_classes(labels, options.tiers, split)
    if short:
        log.warning(f"Classes {listed(short)} have too few different areas for {options.subclasses} subclasses each.")
    return partitions
