"""Which lines make up a place's fabric: its roads, its pedestrian streets, and footways that serve as streets."""

from __future__ import annotations

import numpy as np
from scipy import spatial

from ...graphs.pieces import first_equal
from ...runtime.feedback import log
from ...tables.data import Features
from ..lines import Lines
from ..model import City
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


def points_along(lines: Lines, plane: Plane, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at most `spacing` metres apart on `lines`: where each is, its row, and the metres that it stands for."""
    flat, starts = plane.of(lines.xy), lines.starts
    steps = flat[starts + 1] - flat[starts]
    lengths = np.clip(np.hypot(*steps.T), 0.001, REGION_METRES)
    step, before, parts = equal_parts(lengths, spacing)
    points = flat[starts[step]] + ((before + 0.5) / parts)[:, None] * steps[step]
    return points, lines.owners[starts[step]], lengths[step] / parts


def lanes_among(city: City, footways: np.ndarray, streets: np.ndarray) -> np.ndarray:
    """Whether each row is one of the `footways`, mostly in a dense web with many blind ends, away from `streets`."""
    lines = city.lines.only(footways | streets)
    tips = np.concatenate([lines.starts, lines.starts + 1])
    alone = tips[np.bincount(first_equal(*lines.xy[tips].T), minlength=len(tips)) == 1]
    if not len(blind := lines.xy[alone[footways[lines.owners[alone]]]]):
        return np.zeros(len(footways), bool)
    ground = lines.ground(city.streets)
    plane, square_km = Plane(ground, ground.positions(blind)), kernel_area(RADIUS) / 1e6
    points, owners, lengths = points_along(lines.only(footways), plane, 10)
    ends = kernel_sums(plane.of(blind), np.ones((len(blind), 1)), points, RADIUS)[:, 0]
    if (dense := ends > LEAST_BLIND_ENDS * square_km).any():
        roadside = spatial.KDTree(points_along(lines.only(streets), plane, 10)[0])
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


def fabric_network(city: City, options: NetworkOptions, joining: JoiningOptions) -> StreetNetwork:
    """The network of the streets that `options` chooses. Drivable ones are joined by pedestrian streets and lanes."""
    features, lines = city.streets, city.lines
    if options.streets != "Drivable" or (classes := highway_classes(features)) is None:
        return build_network(features, options, joining, lines=lines)
    also = _of_class(classes, {"pedestrian"})
    streets = _of_class(classes, ROADS) | also
    if (footways := _of_class(classes, FOOTWAYS) & ~streets).any():
        also |= lanes_among(city, footways, streets)
        if lanes := also[footways].sum():
            log.info(f"{lanes:,} footways count as streets, since they form dense webs of lanes with many blind ends.")
    return build_network(features, options, joining, keep=select_streets(features, options.streets, also), lines=lines)
