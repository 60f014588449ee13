"""Finds the pairs of boxes that overlap, through a packed R-tree.

Shapely's STRtree does the same, but first needs a geometry for each box. For the millions of straight pieces in a
country's streets, that takes most of the time and the memory.
"""

from __future__ import annotations

import numba
import numpy as np

from ..runtime.limits import require_memory
from ..runtime.threads import in_parallel
from .ground import location_order

BRANCHES = 8
BLOCK_BOXES = 2**14
BYTES_PER_PAIR = 400
"""The peak while a pair of pieces is tested for where the two meet."""


@numba.njit(cache=True, nogil=True)
def _later_overlaps(tree: np.ndarray, levels: np.ndarray, asked: np.ndarray, pairs: np.ndarray) -> int:
    """Count the overlaps of each box `asked` with the boxes after it, and list as many as `pairs` has room for.

    `tree` holds the boxes, and then each level of boxes around `BRANCHES` of the last. `levels` says where they start.
    """
    count, waiting = 0, np.empty((BRANCHES * len(levels), 2), np.int64)
    for box in asked:
        left, bottom, right, top = tree[box]
        waiting[0], size = (len(levels) - 2, 0), 1
        while size:
            size -= 1
            level, first = waiting[size, 0] - 1, waiting[size, 1] * BRANCHES
            own = (box + 1) // BRANCHES**level
            for node in range(max(first, own), min(first + BRANCHES, levels[level + 1] - levels[level])):
                at = levels[level] + node
                if (tree[at, 0] <= right) & (tree[at, 2] >= left) & (tree[at, 1] <= top) & (tree[at, 3] >= bottom):
                    if level:
                        waiting[size, 0], waiting[size, 1] = level, node
                        size += 1
                    else:
                        if count < len(pairs):
                            pairs[count, 0], pairs[count, 1] = box, node
                        count += 1
    return count


def _tree(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = [boxes]
    while len(levels) == 1 or len(levels[-1]) > 1:
        below, firsts = levels[-1], np.arange(0, len(levels[-1]), BRANCHES)
        levels.append(np.hstack([np.minimum.reduceat(below[:, :2], firsts), np.maximum.reduceat(below[:, 2:], firsts)]))
    return np.concatenate(levels), np.cumsum([0, *map(len, levels)])


def near_pairs(starts: np.ndarray, ends: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of boxes, given by opposite corners, that come within `reach` of each other; the lower index first."""
    if not len(starts):
        return np.empty(0, np.int32), np.empty(0, np.int32)
    order = np.argsort(location_order(starts + ends), kind="stable").astype(np.int32)
    tree, levels = _tree(np.hstack([np.minimum(starts, ends) - reach / 2, np.maximum(starts, ends) + reach / 2])[order])
    step, no_room = len(order) // 256 + 1, np.empty((0, 2), np.int32)
    expected = step * _later_overlaps(tree, levels, np.arange(0, len(order), step), no_room)
    require_memory(
        expected * BYTES_PER_PAIR,
        f"Finding where the lines meet, among about {expected:,.0f} pairs of pieces that lie close together,",
        "Check the layer's CRS, lower TOLERANCE, and delete duplicates and any lines that aren't streets or borders.",
    )

    def block(start: int) -> np.ndarray:
        asked, pairs = np.arange(start, min(start + BLOCK_BOXES, len(order))), np.empty((8 * BLOCK_BOXES, 2), np.int32)
        while (count := _later_overlaps(tree, levels, asked, pairs)) > len(pairs):
            pairs = np.empty((count, 2), np.int32)
        return order[pairs[:count]]

    one, other = np.concatenate(in_parallel(block, range(0, len(order), BLOCK_BOXES))).T
    return np.minimum(one, other), np.maximum(one, other)
