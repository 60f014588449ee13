"""Finds which features of one layer lie on those of another, in any two CRSs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from ..runtime.threads import each_in_parallel
from ..tables.data import Features
from .ground import Ground
from .pieces import BLOCK_GEOMETRIES
from .places import Places, geometries_of, reprojected


@dataclass(frozen=True)
class Overlaps:
    """Pairs of features: the one at `rows` has that share of itself on the one at `others`."""

    rows: np.ndarray
    others: np.ndarray
    shares: np.ndarray


def on_ground(features: Features, ground: Ground) -> np.ndarray:
    """A layer's geometries, row by row, in the coordinates of another layer's places."""
    convert = partial(reprojected, start=features, end=ground)
    geometries = shapely.transform(geometries_of(features), lambda xy: ground.unwrap(convert(xy)))
    geometries[~np.isfinite(shapely.bounds(geometries)).all(axis=1)] = None
    return geometries


def _valid(geometries: np.ndarray) -> np.ndarray:
    mended, broken = geometries.copy(), ~shapely.is_valid(geometries)
    mended[broken] = shapely.make_valid(geometries[broken], method="structure")
    return mended


def by_area(polygons: np.ndarray, others: np.ndarray) -> Overlaps:
    """How each of `polygons` is shared among the `others`. One that is equal to another is wholly on that one."""
    known = {shape: row for row, shape in enumerate(shapely.to_wkb(others).tolist()) if shape}
    twins = np.array([known.get(shape, -1) for shape in shapely.to_wkb(polygons).tolist()], np.int64)
    same, rest = np.flatnonzero(twins >= 0), np.flatnonzero(twins < 0)
    changed, others = _valid(polygons[rest]), _valid(others) if len(rest) else others
    rows, partners = shapely.STRtree(others).query(changed, predicate="intersects")

    def shared(run: slice) -> np.ndarray:
        return shapely.area(shapely.intersection(changed[rows[run]], others[partners[run]]))

    runs = [slice(start, start + BLOCK_GEOMETRIES) for start in range(0, len(rows), BLOCK_GEOMETRIES)]
    areas = np.concatenate([np.empty(0), *each_in_parallel(shared, runs)])
    real = areas > 0
    shares = areas[real] / shapely.area(changed)[rows[real]]
    return Overlaps(
        np.r_[same, rest[rows[real]]], np.r_[twins[same], partners[real]], np.r_[np.ones(len(same)), shares]
    )


def by_nearness(geometries: np.ndarray, others: np.ndarray, ground: Ground, metres: float) -> Overlaps:
    """Pairs the middle of each of `geometries` with the nearest of the `others`, if that is within `metres`."""
    scale, middles = ground.scale(), shapely.point_on_surface(geometries)
    # A line's own point on its surface can be an end, which other lines share.
    lines = shapely.get_dimensions(geometries) == 1
    middles[lines] = shapely.line_interpolate_point(geometries[lines], 0.5, normalized=True)
    middles, others = (shapely.transform(each, lambda xy: xy * scale) for each in (middles, others))
    reach = metres if ground.known else 1e-9
    rows, partners = shapely.STRtree(others).query_nearest(middles, reach, all_matches=False)
    return Overlaps(rows, partners, np.ones(len(rows)))


def rows_under(marks: Features, chosen: np.ndarray, places: Places, metres: float) -> np.ndarray:
    """The rows of the places that some `chosen` features of another layer mark.

    A polygon marks every place whose middle it holds. Anything else, or a polygon that holds none, marks the place
    nearest its own middle, if that is within `metres`.
    """
    geometries = on_ground(marks, places.ground)[chosen]
    polygons = np.flatnonzero(shapely.get_dimensions(geometries) == 2)
    middles = shapely.STRtree(shapely.points(places.anchors()) if len(polygons) else [])
    holders, held = middles.query(_valid(geometries[polygons]), predicate="intersects")
    nearest = by_nearness(np.delete(geometries, polygons[holders]), places.geometries, places.ground, metres)
    return np.unique(places.rows[np.r_[held, nearest.others]])
