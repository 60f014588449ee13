"""Which lines make up a place's fabric: its roads, its pedestrian streets, and footways that serve as streets."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import spatial

from ...graphs.ground import Ground
from ...graphs.pieces import vertices_of
from ...graphs.places import geometries_of
from ...runtime.feedback import log
from ...tables.data import Features
from ..network import StreetNetwork, build_network
from ..networkoptions import JoiningOptions, NetworkOptions
from ..plane import REGION_METRES, Plane
from ..selection import HIGHWAYS, ROADS, highway_classes, select_streets, words
from .pooling import kernel_area, kernel_sums
from .stretches import equal_parts

FOOTWAYS = {"footway", "path", "steps"}
RADIUS = 300
PAVEMENT_METRES = 15
"""A footway this near a street may be its pavement."""
LEAST_KILOMETRES, LEAST_BLIND_ENDS = 18, 300
"""In a square kilometre. A park can have as much path, but its paths form circuits, and don't end at doors."""


def points_along(lines: np.ndarray, plane: Plane, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at most `spacing` metres apart on `lines`: where each is, its line, and the metres that it stands for."""
    if not len(lines):
        return np.empty((0, 2)), np.empty(0, np.int64), np.empty(0)
    xy, owners, starts = vertices_of(lines)
    flat = plane.of(xy)
    steps = flat[starts + 1] - flat[starts]
    lengths = np.clip(np.hypot(*steps.T), 0.001, REGION_METRES)
    step, before, parts = equal_parts(lengths, spacing)
    points = flat[starts[step]] + ((before + 0.5) / parts)[:, None] * steps[step]
    return points, owners[starts[step]], lengths[step] / parts


def lanes_among(footways: np.ndarray, streets: np.ndarray, features: Features) -> np.ndarray:
    """Whether each of `footways` lies mostly in a dense web of them with many blind ends, away from `streets`."""
    lines = np.concatenate([footways, streets])
    vertices, owners, starts = vertices_of(lines)
    tips = np.concatenate([starts, starts + 1])
    _, firsts, counts = np.unique(vertices[tips] @ [1, 1j], return_index=True, return_counts=True)
    blind = tips[firsts][(counts == 1) & (owners[tips[firsts]] < len(footways))]
    if not len(blind):
        return np.zeros(len(footways), bool)
    ground = Ground(features, lines, vertices)
    ground.require_metres("a street network")
    plane, square_km = Plane(ground, ground.positions(vertices[blind])), kernel_area(RADIUS) / 1e6
    points, owners, lengths = points_along(footways, plane, 10)
    ends = kernel_sums(plane.of(vertices[blind]), np.ones((len(blind), 1)), points, RADIUS)[:, 0]
    if (dense := ends > LEAST_BLIND_ENDS * square_km).any():
        roadside = spatial.KDTree(points_along(streets, plane, 10)[0])
        apart = np.isinf(roadside.query(points, distance_upper_bound=PAVEMENT_METRES)[0])
        metres = kernel_sums(points, (lengths * apart)[:, None], points[dense], RADIUS)[:, 0]
        dense[dense] = metres > 1000 * LEAST_KILOMETRES * square_km
    return np.bincount(owners, lengths * (dense - 0.5), len(footways)) > 0


def _of_class(classes: list[str], wanted: set[str]) -> np.ndarray:
    matches = {value: bool(words(value) & wanted) for value in set(classes)}
    return np.array([matches[value] for value in classes], bool)


def ways_of(features: Features) -> np.ndarray:
    """Whether each line is a street or a path of any kind, as against a river, a railway or a fence."""
    classes = highway_classes(features)
    return np.ones(len(features), bool) if classes is None else _of_class(classes, HIGHWAYS | {"busway", "unknown"})


def fabric_network(features: Features, options: NetworkOptions, joining: JoiningOptions) -> StreetNetwork:
    """The network of the streets that `options` chooses. Drivable ones are joined by pedestrian streets and lanes."""
    if options.streets != "Drivable" or (classes := highway_classes(features)) is None:
        return build_network(features, options, joining)
    also = _of_class(classes, {"pedestrian"})
    streets = _of_class(classes, ROADS) | also
    if (footways := _of_class(classes, FOOTWAYS) & ~streets).any():
        lines = geometries_of(features)
        streets, footways = (chosen & (shapely.get_dimensions(lines) == 1) for chosen in (streets, footways))
        also[footways] = lanes_among(lines[footways], lines[streets], features) if footways.any() else False
        if lanes := also[footways].sum():
            log.info(f"{lanes:,} footways count as streets, since they form dense webs of lanes with many blind ends.")
    return build_network(features, options, joining, keep=select_streets(features, options.streets, also))
