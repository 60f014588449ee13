"""A layer's geometries, located on the ground and put in an order that its storage can't change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyproj
import shapely

from ..data import Features, Shapes
from ..feedback import InputError, log
from .ground import Ground, location_order
from .pieces import BLOCK_GEOMETRIES

LARGE_METRES = 1000
"""Below this extent, the centroid in any CRS is within centimetres of the true one."""


def geometries_of(features: Features) -> np.ndarray:
    """Shapely geometries, with None for any that is missing, empty or has no finite coordinates."""
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(np.array(features.shapes.unpack(), dtype=object), on_invalid="fix")
    geometries[~np.isfinite(shapely.bounds(geometries)).all(axis=1)] = None
    if not shapely.is_geometry(geometries).any():
        raise InputError(
            f"Layer '{features.name}' has no features with a geometry. Check its filter and its selection, or "
            "join the table to a layer that has geometries."
        )
    return geometries


def reprojected(xy: np.ndarray, start: Features, end: Features) -> np.ndarray:
    """Coordinates of one layer in another's CRS. If either has none, the two are taken to share one."""
    if not (start.crs and end.crs) or start.crs == end.crs:
        return xy
    return np.column_stack(pyproj.Transformer.from_crs(start.crs, end.crs, always_xy=True).transform(*xy.T))


def shapes_of(geometries: np.ndarray) -> Shapes:
    return Shapes.pack(shapely.to_wkb(geometries).tolist())


@dataclass(frozen=True)
class Places:
    """The features that have a geometry, in order of location. `rows` gives each one's row in the layer.

    `geometries` and `centroids` are in the layer's CRS, unwrapped; `positions` are the centroids on the ground.
    """

    rows: np.ndarray
    geometries: np.ndarray
    centroids: np.ndarray
    positions: np.ndarray
    ground: Ground

    @classmethod
    def of(cls, features: Features) -> Places:
        return cls.at(features, geometries_of(features))

    @classmethod
    def at(cls, features: Features, everything: np.ndarray) -> Places:
        """From the layer's geometries, already parsed."""
        rows = np.flatnonzero(shapely.is_geometry(everything))
        if len(rows) < len(features):
            log.warning(f"{len(features) - len(rows):,} features have no geometry, so they get no result.")
        geometries = everything[rows]
        bounds = shapely.bounds(geometries)
        ground = Ground(features.name, features.crs, bounds.reshape(-1, 2))
        if ground.wraps:
            geometries = shapely.transform(geometries, ground.unwrap)
            bounds = shapely.bounds(geometries)
        centroids = _centroids(geometries, bounds)
        positions = ground.positions(centroids)
        large = np.flatnonzero(((bounds[:, 2:] - bounds[:, :2]) * ground.scale()).max(axis=1) > LARGE_METRES)
        large = large[shapely.get_dimensions(geometries[large]) == 2]
        for start in range(0, len(large) if ground.known else 0, BLOCK_GEOMETRIES):
            block = large[start : start + BLOCK_GEOMETRIES]
            positions[block] += _centroid_shifts(geometries[block], positions[block], ground)
        keys = location_order(ground.flatten(positions))
        order = np.argsort(keys, kind="stable")
        if (np.diff(keys[order]) == 0).any():  # features in one place are told apart by their values
            values = [np.asarray(column)[rows] for column in features.numbers.values()]
            order = np.lexsort([*values, keys])
        return cls(rows, geometries, centroids, positions, ground).take(order)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: np.ndarray) -> Places:
        return Places(
            self.rows[which], self.geometries[which], self.centroids[which], self.positions[which], self.ground
        )

    @property
    def are_polygons(self) -> bool:
        return bool((shapely.get_dimensions(self.geometries) == 2).mean() > 0.5)

    def by_row(self, rows: int) -> np.ndarray:
        """The place of each of the layer's rows, or -1."""
        places = np.full(rows, -1)
        places[self.rows] = np.arange(len(self))
        return places

    def anchors(self) -> np.ndarray:
        """A point on each feature, where a drawn link can end: its centroid unless that lies outside it."""
        outside = ~shapely.intersects_xy(self.geometries, self.centroids)
        points = self.centroids.copy()
        points[outside] = shapely.get_coordinates(shapely.point_on_surface(self.geometries[outside]))
        return points


def _centroids(geometries: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    centroids = shapely.get_coordinates(shapely.centroid(geometries))
    # The lobes of a self-crossing polygon cancel, which can throw its centroid any distance.
    astray = ((centroids < bounds[:, :2]) | (centroids > bounds[:, 2:])).any(axis=1)
    centroids[astray] = (bounds[astray, :2] + bounds[astray, 2:]) / 2
    return centroids


def _centroid_shifts(polygons: np.ndarray, near: np.ndarray, ground: Ground) -> np.ndarray:
    """How far each polygon's true centroid lies from `near`, found on the plane that touches the ground there."""
    xy, owners = shapely.get_coordinates(polygons, return_index=True)
    offsets = ground.positions(xy) - near[owners]
    axes = ground.axes(near)[:, :2]
    flat = shapely.set_coordinates(shapely.force_2d(polygons), np.einsum("ijk,ik->ij", axes[owners], offsets))
    return np.einsum("ij,ijk->ik", _centroids(flat, shapely.bounds(flat)), axes)
