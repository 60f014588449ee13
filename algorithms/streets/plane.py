"""A flat map in metres on which a layer's streets, buildings and places are compared."""

from __future__ import annotations

import numpy as np
from scipy import sparse, spatial

from ..graphs.ground import Ground

REGION_METRES = 50_000
"""Streets further apart than about this, with none between them, lie in different regions."""
REGION_SPACING = 2e7


class Plane:
    """Touches the Earth once for each region of a layer, so that cities far apart are each true to scale.

    Parameters
    ----------
    ground : Ground
        The layer's CRS.
    positions : ndarray
        Geocentric positions of the layer's junctions.
    """

    def __init__(self, ground: Ground, positions: np.ndarray) -> None:
        self._ground = ground
        cells = np.floor(positions / REGION_METRES).astype(np.int64)
        _, firsts, cell_of = np.unique(cells @ [2**40, 2**20, 1], return_index=True, return_inverse=True)
        tree = spatial.KDTree(cells[firsts])
        touching = tree.sparse_distance_matrix(tree, 1.8, output_type="coo_matrix")
        regions = sparse.csgraph.connected_components(touching, directed=False)[1][cell_of]
        self._middles = np.column_stack([np.bincount(regions, axis) / np.bincount(regions) for axis in positions.T])
        self._cells, self._regions = spatial.KDTree(positions[firsts]), regions[firsts]

    def of(self, xy: np.ndarray) -> np.ndarray:
        """Metres east and north, from coordinates in the layer's CRS."""
        positions, axes = self._ground.positions(xy), self._ground.axes(self._middles)[:, :2]
        if len(axes) == 1:
            return (positions - self._middles) @ axes[0].T
        regions = self._regions[self._cells.query(positions)[1]]
        flat = np.einsum("ijk,ik->ij", axes[regions], positions - self._middles[regions])
        return flat + np.outer(regions, [REGION_SPACING, 0])
