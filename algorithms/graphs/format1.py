"""The KNN and distance graphs that models of format 1 were trained on.

Such a model must give the same results on its own training layer as it first did. These builders differ from those
in `proximity` only for features in one place, and on regular grids.
"""

from __future__ import annotations

import numpy as np

from .graph import Graph
from .options import GraphOptions
from .pieces import first_equal
from .places import Places
from .proximity import nearest_distances, nearest_few, pairs_within


class Format1GraphOptions(GraphOptions):
    """Graph options that ask for these builders."""


def nearest(places: Places, neighbours: int) -> Graph:
    """Exactly that many neighbours each, even where that means choosing between features in one place."""
    found, count = nearest_few(places, neighbours), len(places)
    itself = found == np.arange(count)[:, None]
    itself[~itself.any(axis=1), -1] = True  # among many in one place, a feature may not find itself
    return Graph.from_links(count, np.arange(count).repeat(neighbours), found[~itself])


def band(places: Places, metres: float | None) -> Graph:
    """The pairs within `metres` on the ground, and those exactly so far apart along an axis of a true-scale map."""
    ground, count = places.ground, len(places)
    if metres is None:
        metres = float(ground.metres(nearest_distances(places.positions).max()))
    pairs = pairs_within(places.positions, ground.chord(metres) * (1 + 1e-9), metres)
    if not ground.in_degrees and abs(ground.scale()[0] - 1) < 0.01:
        cells, step = np.round(places.centroids * 1e4).astype(np.int64), round(metres * 1e4)
        moved = np.concatenate([cells, cells + [step, 0], cells + [0, step]])
        found = first_equal(moved[:, 0], moved[:, 1])[count:]
        hits = np.flatnonzero(found < count)
        pairs = np.concatenate([pairs, np.column_stack([hits % count, found[hits]])])
    return Graph.from_links(count, pairs[:, 0], pairs[:, 1], both_ways=True)
