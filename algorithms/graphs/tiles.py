"""Cuts a map into compact parts, and finds what lies around each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np


def spatial_blocks(plane: np.ndarray, count: int) -> np.ndarray:
    """A block for each point: compact blocks of equal size, made by cutting across the longer side."""
    blocks, waiting = np.zeros(len(plane), int), [(np.arange(len(plane)), 0, min(count, len(plane)))]
    while waiting:
        members, first, parts = waiting.pop()
        if parts == 1:
            blocks[members] = first
            continue
        points = plane[members]
        width, height = (np.ptp(axis) for axis in points.T)
        # The slight slant keeps a cut from running along a row of a regular grid.
        along = points @ ([1, 0.013] if width * 1.01 > height else [0.013, 1])
        members, cut = members[np.argsort(along, kind="stable")], len(members) * (parts // 2) // parts
        waiting += [(members[:cut], first, parts // 2), (members[cut:], first + parts // 2, parts - parts // 2)]
    return blocks


def tiles_of(plane: np.ndarray, most: int) -> list[np.ndarray]:
    """The points of each tile, in their own order. No tile has more than `most`."""
    blocks = spatial_blocks(plane, -(-len(plane) // most))
    return np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks))[:-1])


def around(tiles: list[np.ndarray], points: np.ndarray, others: np.ndarray, reach: float) -> Iterator[np.ndarray]:
    """For each tile of `points`, some of the `others`, in their own order: all within `reach` of it, and a few more."""
    for tile in tiles:
        inside = np.ones(len(others), bool)
        for own, axis in zip(points[tile].T, others.T):
            inside &= (axis >= own.min() - reach) & (axis <= own.max() + reach)
        yield np.flatnonzero(inside)
