"""What can be seen from each stretch of street, along it and across the ground beside it."""

from __future__ import annotations

import numba
import numpy as np

from ...graphs.tiles import around, tiles_of
from ...tables.data import Columns
from .pooling import Index
from .stretches import STRETCH_METRES, Stretches

CARRIAGEWAY_METRES = (15.0, 25.0)
"""A parallel line closer than the first distance is the same street, and one beyond the second is another."""
SIGHT_METRES = 200.0
TILE_STRETCHES = 200_000


@numba.njit(cache=True, nogil=True, fastmath=True)
def _look(own: np.ndarray, others: np.ndarray, runs: np.ndarray, reach: float) -> np.ndarray:
    """What each stretch sees. `own` and `others` are `outlooks`.

    Gives: how many other carriageways lie beside it; the distances to the next street on its left and on its right;
    and the metres of street that lie in line with it.
    """
    seen, (near, far) = np.zeros((len(own), 4)), CARRIAGEWAY_METRES
    for row in range(len(own)):
        x, y, east, north = own[row, :4]
        beside, left, right, straight = 0.0, reach, reach, 0.0
        for start, stop in runs[row]:
            for other in range(start, stop):
                dx, dy, length = others[other, 0] - x, others[other, 1] - y, others[other, 4]
                ahead, aside = dx * east + dy * north, dy * east - dx * north
                cosine = others[other, 2] * east + others[other, 3] * north
                sine = others[other, 3] * east - others[other, 2] * north
                if abs(ahead) < abs(cosine) * length / 2:  # a line at right angles from the middle meets it
                    offset = aside - ahead * sine / cosine
                    if abs(offset) > 0.5 and cosine**2 > 0.8:
                        beside += min(max((far - abs(offset)) / (far - near), 0.0), 1.0)
                    left = offset if far < offset < left else left
                    right = -offset if far < -offset < right else right
                in_line = 1 - (aside / (10 + 0.08 * abs(ahead))) ** 2
                if in_line > 0:
                    nearness = max(1 - ((dx * dx + dy * dy) / reach**2) ** 2, 0.0)
                    straight += length * others[other, 5] * nearness * in_line * max(1 - 12 * sine**2, 0.0)
        seen[row] = beside, left, right, straight
    return seen


def outlooks(stretches: Stretches, shares: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Some of the stretches as rows of x, y, the direction's x and y, a length and a share."""
    directions = stretches.directions[which]
    columns = stretches.middles[which], directions.real, directions.imag, stretches.lengths[which], shares[which]
    return np.column_stack(columns)


def _seen(own: np.ndarray, others: np.ndarray, reach: float, bottom: float) -> np.ndarray:
    """A stretch that lies just beyond `reach` is seen if it is in a run, so every tile has the layer's own `bottom`."""
    index = Index(others[:, :2], reach, bottom)
    others = others[index.order]
    return index.in_blocks(own[:, :2], lambda block, runs: _look(own[block], others, runs, reach)).T


def single_line_shares(stretches: Stretches) -> np.ndarray:
    """How much of a street each stretch is: 1 if it is drawn as one line, and a half on a dual carriageway."""
    middles, reach = stretches.middles, STRETCH_METRES / 2 + CARRIAGEWAY_METRES[1]
    whole, shares, tiles = np.ones(len(middles)), np.empty(len(middles)), tiles_of(middles, TILE_STRETCHES)
    bottom = middles[:, 1].min()
    for tile, near in zip(tiles, around(tiles, middles, middles, 2 * reach)):
        beside = _seen(outlooks(stretches, whole, tile), outlooks(stretches, whole, near), reach, bottom)[0]
        shares[tile] = 1 / (1 + beside)
    return shares


def sight_measures(rows: np.ndarray, bottom: float) -> Columns:
    """The log depth of the ground on the two sides of some `outlooks`, and how far each runs straight (0 to 1)."""
    _, left, right, straight = _seen(rows, rows, SIGHT_METRES, bottom)
    return {
        "near_depth": np.log(np.minimum(left, right)),
        "far_depth": np.log(np.maximum(left, right)),
        "straightness": np.minimum(straight / (1.6 * SIGHT_METRES), 1),  # what an endless straight street gives
    }
