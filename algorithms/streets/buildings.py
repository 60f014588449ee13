"""Building footprints beside a street network: their size, shape, party walls, setback and coverage."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
import shapely
from scipy import spatial

from ..graphs.boxes import near_pairs
from ..graphs.pieces import connected, first_equal, vertices_of
from ..graphs.places import mended
from ..runtime.feedback import InputError, log
from ..tables.data import Columns, Features
from .network import StreetNetwork
from .surroundings import Cover, in_crs_of, in_location_order, nearest_segments, require_overlap

TITLES = {
    "area": "Footprint (m²)",
    "joined_area": "Footprint with the buildings joined to it (m²)",
    "party_wall_share": "Share of walls that are party walls",
    "setback": "Distance from the street's centre line (m)",
    "compactness": "Compactness",
    "elongation": "Width over length",
    "coverage": "Share of the ground that is built on",
    "height": "Height",
}
WALL_GAP_METRES = 0.15
"""Walls this close are one party wall. Coordinates rounded to a millionth of a degree part them by up to 0.11 m."""
LEAST_WALL_METRES = 0.5
"""Buildings that share less wall than this only meet at a corner, and aren't joined."""
COVERAGE_METRES = 100
BLOCK_BUILDINGS = 10_000


@dataclass(frozen=True)
class Buildings:
    """A layer's footprints, in order of location.

    `measures` has a column for each name in `TITLES`, with height only if the layer gives it:

    - `compactness` is the footprint's share of the smallest circle round it, and `elongation` is the short side of
      the smallest rectangle round it over the long side. Both are as momepy defines them.
    - `party_wall_share` is the share of the perimeter that runs along another building.
    - `setback` is from the nearest wall to the nearest street.
    - `coverage` is the footprint of the buildings whose centroids are within 100 m, over the area of that circle.
    """

    rows: np.ndarray
    """Each building's row in its layer."""
    xy: np.ndarray
    """Its centroid, in the streets' CRS."""
    segments: np.ndarray
    """Its nearest segment."""
    measures: Columns
    covered: Cover
    """Tells whether the layer covers some coordinates. Where it doesn't, no buildings means unknown, and not empty."""

    def __len__(self) -> int:
        return len(self.rows)


def measure_buildings(network: StreetNetwork, features: Features) -> Buildings:
    """Measure the polygons of `features`, in any CRS. The layer's one numeric field, if it has one, is the height."""
    on_map = in_crs_of(network.ground, features)
    rows = np.flatnonzero(shapely.get_dimensions(on_map) == 2)
    footprints = mended(shapely.transform(on_map[rows], network.plane.of))
    areas = shapely.area(footprints)
    if not (areas > 0).any():
        raise InputError(f"Layer '{features.name}' has no polygons. Choose a layer of building footprints.")
    rows, footprints, areas = rows[areas > 0], footprints[areas > 0], areas[areas > 0]
    if len(rows) < len(features):
        log.warning(f"{len(features) - len(rows):,} features of '{features.name}' have no footprint, and are left out.")

    centres = shapely.get_coordinates(shapely.centroid(footprints))
    order = in_location_order(centres, areas)
    rows, footprints, areas, centres = rows[order], footprints[order], areas[order], centres[order]
    segments, setbacks = nearest_segments(network, footprints)
    require_overlap(setbacks, features, network)

    # A footprint that is in the layer twice stands on the ground once.
    distinct, copies = np.unique(first_equal(first_equal(*centres.T), areas), return_inverse=True)
    measures = footprint_measures(footprints[distinct], centres[distinct])
    measures = {name: values[copies] for name, values in measures.items()} | {"setback": setbacks}
    if features.numbers:
        heights = features.matrix(list(features.numbers), rows)[:, 0]
        measures["height"] = np.where(heights > 0, heights, np.nan)
    xy = shapely.get_coordinates(shapely.centroid(on_map[rows]))
    return Buildings(rows, xy, segments, measures, Cover(network.plane, shapely.get_coordinates(footprints)))


def footprint_measures(footprints: np.ndarray, centres: np.ndarray) -> Columns:
    """The measures that need no street, for valid polygons in metres and their centroids."""
    areas, count = shapely.area(footprints), len(footprints)
    first, second, walls = _party_walls(footprints)
    shared = np.bincount(first, walls, count) + np.bincount(second, walls, count)
    groups = connected(count, first[walls >= LEAST_WALL_METRES], second[walls >= LEAST_WALL_METRES])
    return {
        "area": areas,
        "joined_area": np.bincount(groups, areas)[groups],
        "party_wall_share": np.minimum(shared / shapely.length(footprints), 1),
        "compactness": areas / (np.pi * shapely.minimum_bounding_radius(footprints) ** 2),
        "elongation": _elongation(footprints),
        "coverage": _coverage(centres, areas),
    }


def _elongation(footprints: np.ndarray) -> np.ndarray:
    corners, owners = shapely.get_coordinates(shapely.oriented_envelope(footprints), return_index=True)
    firsts = np.searchsorted(owners, np.arange(len(footprints)))
    steps = np.append(np.hypot(*np.diff(corners, axis=0).T), 0)
    return np.minimum(steps[firsts], steps[firsts + 1]) / np.maximum(steps[firsts], steps[firsts + 1])


def _coverage(centres: np.ndarray, areas: np.ndarray) -> np.ndarray:
    tree, built = spatial.KDTree(centres), []
    for start in range(0, len(centres), BLOCK_BUILDINGS):
        block = spatial.KDTree(centres[start : start + BLOCK_BUILDINGS])
        pairs = block.sparse_distance_matrix(tree, COVERAGE_METRES, output_type="ndarray")
        built.append(np.bincount(pairs["i"], areas[pairs["j"]], block.n))
    return np.minimum(np.concatenate(built) / (np.pi * COVERAGE_METRES**2), 1)


def _party_walls(footprints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of buildings whose boxes meet, and the metres of wall that the two share."""
    bounds = shapely.bounds(footprints)
    first, second = near_pairs(bounds[:, :2], bounds[:, 2:], WALL_GAP_METRES)
    # With every outline running anticlockwise, the two faces of a party wall run in opposite directions.
    xy, owners, starts = vertices_of(footprints, lambda block: shapely.boundary(shapely.orient_polygons(block)))
    walls = np.column_stack([xy[starts], xy[starts + 1]])
    firsts = np.searchsorted(owners[starts], np.arange(len(footprints) + 1))
    return first, second, _shared_lengths(walls, firsts, first, second)


@numba.njit(cache=True, nogil=True)
def _shared_lengths(walls: np.ndarray, firsts: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Building b's walls are the rows `firsts[b]:firsts[b + 1]` of `walls`, each x and y at its start and its end."""
    shared = np.zeros(len(first))
    for pair in range(len(first)):
        for one in range(firsts[first[pair]], firsts[first[pair] + 1]):
            for other in range(firsts[second[pair]], firsts[second[pair] + 1]):
                shared[pair] += _facing_length(walls[one], walls[other])
    return shared


@numba.njit(cache=True, nogil=True, inline="always")
def _facing_length(wall: np.ndarray, other: np.ndarray) -> float:
    """The length of `wall` that has `other` running back along it, no further away than `WALL_GAP_METRES`."""
    dx, dy = wall[2] - wall[0], wall[3] - wall[1]
    if dx * (other[2] - other[0]) + dy * (other[3] - other[1]) >= 0:
        return 0.0
    # Where the other wall's end and start lie: how far along this wall, and how far to its side.
    length = np.sqrt(dx * dx + dy * dy)
    end_x, end_y, start_x, start_y = other[2] - wall[0], other[3] - wall[1], other[0] - wall[0], other[1] - wall[1]
    end_along, end_aside = (end_x * dx + end_y * dy) / length, (end_y * dx - end_x * dy) / length
    start_along, start_aside = (start_x * dx + start_y * dy) / length, (start_y * dx - start_x * dy) / length
    low, high = max(end_along, 0.0), min(start_along, length)
    if high <= low:
        return 0.0
    slope = (start_aside - end_aside) / (start_along - end_along)
    widest_gap = max(abs(end_aside + slope * (low - end_along)), abs(end_aside + slope * (high - end_along)))
    return high - low if widest_gap <= WALL_GAP_METRES else 0.0
