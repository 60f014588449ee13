"""What buildings and places have in common: lying beside a street network, and covering only some of its ground."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import shapely
from scipy import spatial

from ..graphs.ground import Ground, location_order
from ..graphs.overlay import on_ground
from ..graphs.pieces import first_equal
from ..graphs.places import geometries_of
from ..runtime.feedback import InputError
from ..tables.data import Features
from .network import StreetNetwork
from .plane import Plane

CELL_METRES = 25
"""One feature in each cell of this size is enough to outline the ground that a layer covers."""
MARGIN_METRES = 100
"""Ground this close to a feature is covered."""
WIDEST_GAP_METRES = 600
"""So is ground that features surround at this distance from each other, such as a park. A wider gap may be unmapped."""


def in_crs_of(ground: Ground, features: Features) -> np.ndarray:
    """A layer's geometries in the CRS of `ground`, unwrapped as it is. Raises if the layer's own CRS can't be right."""
    geometries = geometries_of(features)
    located = geometries[shapely.is_geometry(geometries)]
    own_ground = Ground(features, lambda: located, shapely.bounds(located).reshape(-1, 2))
    own_ground.positions(own_ground.middle[None])  # refuses coordinates that are nowhere on Earth
    return on_ground(features, ground)


def in_location_order(centres: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """An order that doesn't depend on the layer's. `ties` tell apart the features that have one centre."""
    return np.lexsort([*ties, *centres.T, location_order(centres)])


def nearest_segments(network: StreetNetwork, geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The segment nearest to each geometry on the network's plane, and the distance between them in metres."""
    course = network.plane.of(network.course)
    owners = np.repeat(np.arange(len(network.ends)), np.diff(network.bounds))
    lines = shapely.linestrings(course, indices=owners)
    (_, segments), metres = shapely.STRtree(lines).query_nearest(geometries, return_distance=True, all_matches=False)
    return segments, metres


def require_overlap(metres: np.ndarray, features: Features, network: StreetNetwork) -> None:
    """Raise unless some feature is near a street, given how many `metres` each is from one."""
    if not (metres <= MARGIN_METRES).any():
        raise InputError(
            f"No feature of '{features.name}' lies within {MARGIN_METRES} m of a street of '{network.ground.layer}'. "
            "Check that the two layers show the same place, and that both have the right CRS."
        )


class Cover:
    """The ground that a layer covers, judged from where its features are. Beyond it, the layer says nothing."""

    def __init__(self, plane: Plane, points: np.ndarray) -> None:
        """`points` lie on the features, in the metres of `plane`."""
        self._plane = plane
        points = points[np.unique(first_equal(*np.floor(points / CELL_METRES).T))]
        self._tree, self._mesh = spatial.KDTree(points), None
        with suppress(spatial.QhullError):  # fewer than three points, or all in a line, surround nothing
            self._mesh = spatial.Delaunay(points)

    def __call__(self, xy: np.ndarray) -> np.ndarray:
        """Whether the layer covers each of these coordinates, which are in the streets' CRS."""
        points = self._plane.of(xy)
        covered = np.isfinite(self._tree.query(points, distance_upper_bound=MARGIN_METRES)[0])
        if self._mesh is not None:
            triangles = self._mesh.find_simplex(points[~covered])
            corners = self._mesh.points[self._mesh.simplices[triangles]]
            longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
            covered[~covered] = (triangles >= 0) & (longest <= WIDEST_GAP_METRES)
        return covered
