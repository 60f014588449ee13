"""Splits each class again, as supergroups are split into groups (1a) and those into subgroups (1a1).

The splits go by the areas' own values alone, so a pocket that smoothing drew into a class shows as a subclass.
"""

from __future__ import annotations

from collections.abc import Callable
from string import ascii_lowercase

import numpy as np

from ..learning.kmeans import distinct_rows, kmeans, squared_distances
from ..runtime.feedback import listed, log
from ..tables.data import Columns
from .options import ClassifyOptions
from .partition import Partition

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


def fit_tiers(
    labels: np.ndarray,
    scaled: np.ndarray,
    options: ClassifyOptions,
    renumber: Callable[[str, Partition], Partition] | None = None,
) -> dict[str, Partition]:
    """Each class's partition, by its code. One with too few different areas is split into fewer, or not at all.

    `renumber` may put a class's subclasses in another order than that of their sizes.
    """
    partitions, short = {}, []

    def split(code: str, areas: np.ndarray) -> np.ndarray | int:
        points = scaled[areas]
        count = min(distinct_rows(points, options.subclasses), len(points) // 2)
        if count < options.subclasses:
            short.append(code)
        if count < 2:
            return 0
        centres = kmeans(points, count, seed=options.fitting.learning.seed, starts=options.fitting.starts)
        partition = Partition(centres, None, np.arange(count), 1.0)
        partitions[code] = renumber(code, partition) if renumber else partition
        return np.argsort(partitions[code].order)[squared_distances(points, centres).argmin(axis=1)]

    split_classes(labels, options.tiers, split)
    if short:
        log.warning(f"Classes {listed(short)} have too few different areas for {options.subclasses} subclasses each.")
    return partitions
