"""A layer's geometries, located on the ground and put in an order that its storage can't change."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyproj
import shapely

from ..runtime.feedback import InputError, log
from ..runtime.threads import in_parallel
from ..tables.data import Features, Shapes
from .ground import Ground, location_order
from .pieces import BLOCK_GEOMETRIES

LARGE_METRES = 1000
"""Below this extent, the centroid in any CRS is within centimetres of the true one."""
BENT_METRES = 0.02
"""So is that of a larger area, if the CRS bends its box by less than this."""
TORN_METRES = 2e7
"""A feature that is wider than this on the map has parts at both of the map's edges, as Fiji has on a world map."""


def parsed(shapes: Shapes) -> np.ndarray:
    """Shapely geometries, with None for any that is missing, empty or has no finite coordinates."""
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(np.array(shapes.unpack(), dtype=object), on_invalid="fix")
    geometries[~np.isfinite(shapely.bounds(geometries)).all(axis=1)] = None
    return geometries


def geometries_of(features: Features) -> np.ndarray:
    """As `parsed`, for a layer that must have at least one."""
    geometries = parsed(features.shapes)
    if not shapely.is_geometry(geometries).any():
        raise InputError(
            f"Layer '{features.name}' has no features with a geometry. Check its filter and its selection, or "
            "join the table to a layer that has geometries."
        )
    return geometries


def mended(geometries: np.ndarray) -> np.ndarray:
    """The geometries with each invalid one made valid, in its own dimension. One that has collapsed becomes empty."""
    invalid, geometries = ~shapely.is_valid(geometries), geometries.copy()
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    return geometries


def reprojected(xy: np.ndarray, start: Features | Ground, end: Features | Ground) -> np.ndarray:
    """Coordinates of one layer in another's CRS. If either has none, the two are taken to share one."""
    if not (start.crs and end.crs) or start.crs == end.crs:
        return xy
    return np.column_stack(pyproj.Transformer.from_crs(start.crs, end.crs, always_xy=True).transform(*xy.T))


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
        ground = Ground(features, lambda: geometries, bounds.reshape(-1, 2))
        if ground.wraps:
            geometries = shapely.transform(geometries, ground.unwrap)
            bounds = shapely.bounds(geometries)
        centroids, positions = _locate(geometries, bounds, ground)
        keys = location_order(ground.flatten(positions))
        order = np.argsort(keys, kind="stable")
        if (np.diff(keys[order]) == 0).any():
            # Only their values can put features in one place in an order. The graph builders treat them all alike.
            values = [np.asarray(column)[rows] for column in features.numbers.values()]
            order = np.lexsort([*values, *positions.T, keys])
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

    @cached_property
    def spots(self) -> np.ndarray:
        """For each feature, the first feature whose centroid is in the very same place. They are consecutive."""
        is_first = np.append(True, np.diff(self.positions, axis=0).any(axis=1))
        return np.flatnonzero(is_first)[np.cumsum(is_first) - 1]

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


def _locate(geometries: np.ndarray, bounds: np.ndarray, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's centroid on the map, and its true centroid on the ground."""
    runs = [slice(start, start + BLOCK_GEOMETRIES) for start in range(0, len(geometries), BLOCK_GEOMETRIES)]
    centroids = np.concatenate(in_parallel(lambda run: _centroids(geometries[run], bounds[run]), runs))
    sizes = bounds[:, 2:] - bounds[:, :2]
    width, height = (sizes * ground.scale()).T
    torn = sizes[:, 0] > ground.period / 2 if ground.period else ground.known & (width > TORN_METRES)
    for row in np.flatnonzero(torn):
        centroids[row] = _centroid_of_largest_part(geometries[row])
    positions = ground.positions(centroids)

    large = np.flatnonzero(np.maximum(width, height) > LARGE_METRES)
    large = large[shapely.get_dimensions(geometries[large]) == 2]
    large = large[_bending(bounds[large], ground) > BENT_METRES]
    for start in range(0, len(large), BLOCK_GEOMETRIES):
        block = large[start : start + BLOCK_GEOMETRIES]
        positions[block] += _centroid_shifts(geometries[block], positions[block], ground)
    return centroids, positions


def _centroid_of_largest_part(geometry: shapely.Geometry) -> np.ndarray:
    parts = shapely.get_parts(geometry)
    largest = parts[np.lexsort([shapely.length(parts), shapely.area(parts)])[-1:]]
    return _centroids(largest, shapely.bounds(largest))[0]


def _centroids(geometries: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    centroids = shapely.get_coordinates(shapely.centroid(geometries))
    # The lobes of a self-crossing polygon cancel, which can throw its centroid any distance.
    astray = np.logical_or(*((centroids < bounds[:, :2]) | (centroids > bounds[:, 2:])).T)
    centroids[astray] = (bounds[astray, :2] + bounds[astray, 2:]) / 2
    return centroids


def _bending(bounds: np.ndarray, ground: Ground) -> np.ndarray:
    """How far, along the ground, the middle of each box lies from halfway between its opposite sides."""
    middles, reach = (bounds[:, 2:] + bounds[:, :2]) / 2, (bounds[:, 2:] - bounds[:, :2]) / 2
    try:
        here = ground.positions(middles)
        halfway = [sum(ground.positions(middles + way * reach * axis) for way in (-1, 1)) / 2 for axis in np.eye(2)]
    except InputError:  # on a map of the world, a box can reach past the edge of the Earth
        return np.full(len(bounds), np.inf)
    return np.maximum(*(np.hypot(*ground.east_and_north(here, each - here).T) for each in halfway))


def _centroid_shifts(polygons: np.ndarray, near: np.ndarray, ground: Ground) -> np.ndarray:
    """How far each polygon's true centroid lies from `near`, found on the plane that touches the ground there."""
    xy, owners = shapely.get_coordinates(polygons, return_index=True)
    try:
        offsets = ground.positions(xy) - near[owners]
    except InputError:  # rounding can put a vertex just off the edge of a world map; that polygon isn't shifted
        if len(polygons) == 1:
            return np.zeros((1, 3))
        return np.concatenate([_centroid_shifts(polygons[[i]], near[[i]], ground) for i in range(len(polygons))])
    axes = ground.axes(near)[:, :2]
    flat = shapely.set_coordinates(shapely.force_2d(polygons), np.einsum("ijk,ik->ij", axes[owners], offsets))
    return np.einsum("ij,ijk->ik", _centroids(flat, shapely.bounds(flat)), axes)
