"""Where results can be trusted and are wanted: the data's edge, and the study area."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import sparse

from ..data import Features
from ..feedback import InputError, log
from ..graphs.pieces import first_equal
from ..graphs.places import geometries_of, reprojected
from .centrality import simple_graph
from .network import StreetNetwork

BAY_RADII = 4
"""The outline follows bays in the data that are wider than this many radii."""
RIM_RADII = 0.1
"""Junctions this close to the outline are taken to be on it."""


def near_edge(network: StreetNetwork, radius: float) -> np.ndarray:
    """Whether each junction's ego-graph reaches the outline of the data, and so is probably cut off.

    The outline is a concave hull, which can't tell a coast from a clipped edge.
    """
    plane, rim = network.xy * network.ground.scale(), RIM_RADII * radius
    cells = np.floor((plane - plane.min(axis=0)) / rim)
    points = shapely.multipoints(plane[np.unique(first_equal(*cells.T))])
    convex = shapely.convex_hull(points)
    if shapely.get_dimensions(convex) < 2:
        return np.ones(len(network), bool)
    longest = np.hypot(*np.diff(shapely.get_coordinates(convex), axis=0).T).max()
    outline = shapely.concave_hull(points, ratio=min(BAY_RADII * radius / longest, 1))
    inland = shapely.buffer(outline, -rim, quad_segs=2)
    shapely.prepare(inland)
    on_rim = np.flatnonzero(~shapely.contains_xy(inland, plane))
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
