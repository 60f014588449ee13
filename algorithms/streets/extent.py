"""Where results can be trusted and are wanted: the data's edge, and the study area."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import sparse, spatial

from ..graphs.pieces import first_equal
from ..graphs.places import geometries_of, reprojected
from ..runtime.feedback import InputError, log
from ..runtime.limits import give_back
from ..tables.data import Features
from .centrality import simple_graph
from .network import StreetNetwork

BAY_RADII = 4
"""The outline follows bays in the data that are wider than this many radii."""
RIM_RADII = 0.1
"""Junctions this close to the outline are taken to be on it."""


def _outline(points: np.ndarray, bay: float) -> np.ndarray:
    """The outline of `points` as pairs of indices: Delaunay's triangles, eaten away from outside through long sides.

    GEOS's concave hull is the same idea, but its time grows with the square of a region's size.
    """
    mesh = spatial.Delaunay(points)
    ends = np.stack([np.roll(mesh.simplices, turn, axis=1).ravel() for turn in (1, 2)], axis=1)
    count, long = len(mesh.simplices), np.hypot(*(points[ends[:, 0]] - points[ends[:, 1]]).T) > bay
    own, beyond = np.arange(count).repeat(3), mesh.neighbors.ravel() % (count + 1)  # the last is the outside
    gaps = sparse.coo_array((np.ones(long.sum()), (own[long], beyond[long])), shape=(count + 1, count + 1))
    parts = sparse.csgraph.connected_components(gaps, directed=False)[1]
    facing = parts[beyond] == parts[-1]
    alone = np.unique(ends[facing & long])
    return np.concatenate([ends[facing & ~long], np.column_stack([alone, alone])])


def near_edge(network: StreetNetwork, radius: float) -> np.ndarray:
    """Whether each junction's ego-graph reaches the outline of the data, and so is probably cut off.

    The outline can't tell a coast from a clipped edge.
    """
    plane, rim = (network.xy - network.xy.min(axis=0)) * network.ground.scale(), RIM_RADII * radius
    points = plane[np.unique(first_equal(*np.floor(plane / rim).T))]
    try:
        starts, ends = points[_outline(points, BAY_RADII * radius).T]
    except spatial.QhullError:  # they lie in one line
        return np.ones(len(network), bool)
    give_back()
    along = np.linspace(starts, ends, round(2 * BAY_RADII / RIM_RADII)).reshape(-1, 2)
    tree = spatial.KDTree(np.unique(along, axis=0))
    on_rim = np.flatnonzero(tree.query(plane, distance_upper_bound=rim, workers=-1)[0] <= rim)
    graph = simple_graph(len(network), network.ends, network.lengths).to_scipy()
    return sparse.csgraph.dijkstra(graph, indices=on_rim, min_only=True, limit=radius) <= radius


def study_outline(features: Features, area: Features) -> shapely.Geometry:
    """The study area as one geometry in the streets' CRS."""
    polygons = geometries_of(area)
    polygons = polygons[shapely.get_dimensions(polygons) == 2]
    if not len(polygons):
        raise InputError(f"The study area '{area.name}' has no polygons. Choose a polygon layer.")
    if area.crs != features.crs:  # a long straight side bends in another CRS
        polygons = shapely.segmentize(polygons, np.maximum(shapely.length(polygons) / 400, 1e-9))
    outline = shapely.union_all(
        shapely.make_valid(shapely.transform(polygons, lambda xy: reprojected(xy, area, features)))
    )
    shapely.prepare(outline)
    return outline


def studied(network: StreetNetwork, outline: shapely.Geometry | None) -> np.ndarray:
    """The junctions that are to get a result."""
    if outline is None:
        return np.arange(len(network))
    inside = np.flatnonzero(shapely.intersects_xy(outline, network.ground.wrap(network.xy)))
    if not len(inside):
        raise InputError("No junction lies in the study area. Check that both layers have the right CRS.")
    log.info(f"{len(inside):,} junctions are in the study area; the other {len(network) - len(inside):,} give context.")
    return inside
