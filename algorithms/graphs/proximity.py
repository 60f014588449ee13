"""Neighbours by distance between centroids: the nearest few, a band, or Delaunay's."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree, QhullError

from ..runtime.feedback import InputError, log
from ..runtime.limits import require_memory
from .graph import Graph, ranges
from .pieces import first_equal
from .places import Places

BYTES_PER_LINK = 64
"""The peak while a graph is built and used, measured on London's distance band."""
SAME_METRES = 0.001
"""Distances on a grid that differ by less than this are taken to be equal."""


def _check_size(links: float, what: str, remedy: str) -> None:
    require_memory(links * BYTES_PER_LINK, f"{what}, with about {links:,.0f} links,", remedy)


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, leafsize=16, balanced_tree=False)


def nearest(places: Places, neighbours: int) -> Graph:
    """Link each feature to its nearest others.

    Nothing but their values or their rows could choose between features in one place. So they are all each other's
    neighbours, and a feature that takes one of them takes them all, even if that makes more than `neighbours`.
    """
    sizes = np.bincount(places.spots)
    _check_stacks(sizes, float(sizes @ sizes))
    found = nearest_few(places, neighbours)
    if sizes.max() > 1:
        return _with_whole_spots(places.spots, found)
    targets = np.sort(found[:, 1:], axis=1).astype(np.int32).ravel()
    return Graph(np.arange(len(places) + 1) * neighbours, targets, np.ones(len(targets)))


def nearest_few(places: Places, neighbours: int) -> np.ndarray:
    """A row for each feature: the `neighbours` + 1 features that are nearest to its centroid, nearest first."""
    count = len(places)
    places.ground.require_metres("KNN")
    if neighbours >= count:
        raise InputError(
            f"Layer '{places.ground.layer}' has {count:,} usable features, too few for {neighbours:,} neighbours "
            f"each. Set NEIGHBOURS to {max(count - 1, 1):,} or fewer."
        )
    _check_size(count * neighbours, f"A graph of {neighbours:,} nearest neighbours", "Lower NEIGHBOURS.")
    return _tree(places.positions).query(places.positions, neighbours + 1, workers=-1)[1]


def _check_stacks(sizes: np.ndarray, links: float) -> None:
    what = f"As many as {sizes.max():,} features are in one place, and all are each other's neighbours. The graph"
    _check_size(links, what, "Aggregate the features in each place, or give them their true locations.")


def _with_whole_spots(spots: np.ndarray, found: np.ndarray) -> Graph:
    """Link each feature to everything in the same place as any of those that it `found`, itself among them."""
    count, sizes = len(spots), np.bincount(spots)
    reached = np.sort(spots[found], axis=1)
    sources, columns = np.nonzero(np.diff(reached, axis=1, prepend=-1))
    reached = reached[sources, columns]
    _check_stacks(sizes, float(sizes[reached].sum()))
    log.info(f"{(sizes[spots] > 1).sum():,} features share a place with others. Those in one place are linked alike.")
    return Graph.from_links(count, np.repeat(sources, sizes[reached]), ranges(reached, sizes[reached]))


def least_distance(places: Places) -> float:
    """The smallest distance band, in metres, that leaves no feature without a neighbour."""
    places.ground.require_metres("a distance band")
    metres = float(places.ground.metres(nearest_distances(places.positions).max()))
    if (on_map := _grid_coordinates(places, metres)) is not None:
        # Enough to link every pair of cells that are as close on the map as the most distant neighbours are.
        spacing = float(nearest_distances(on_map).max())
        first, second = places.positions[pairs_within(on_map, spacing + SAME_METRES, spacing).T]
        metres = min(spacing, float(places.ground.metres(np.linalg.norm(first - second, axis=1).max())))
    log.info(f"The smallest distance that leaves no island is {metres:,.2f} m.")
    return metres


def band(places: Places, metres: float) -> Graph:
    """Link the features within `metres` of each other on the ground, or on the map if they lie on a regular grid.

    The cells of a 1 km national grid are 999.6 to 1,000.4 m apart on the ground, and a band of 1,000 m is meant to
    link them all.
    """
    places.ground.require_metres("a distance band")
    pairs = pairs_within(places.positions, places.ground.chord(metres) * (1 + 1e-9) + 1e-6, metres)
    if (on_map := _grid_coordinates(places, metres)) is not None:
        pairs = np.concatenate([pairs, pairs_within(on_map, metres + SAME_METRES, metres)])
    return Graph.from_links(len(places), pairs[:, 0], pairs[:, 1], both_ways=True)


def nearest_distances(points: np.ndarray, step: int = 1) -> np.ndarray:
    """How far every `step`th point is from the nearest other one."""
    return _tree(points).query(points[::step], 2, workers=-1)[0][:, 1]


def pairs_within(points: np.ndarray, reach: float, metres: float) -> np.ndarray:
    """Each pair of points within `reach`, provided that a band of so many `metres` fits in memory."""
    tree, step = _tree(points), len(points) // 500 + 1
    links = step * float(tree.query_ball_point(points[::step], reach, return_length=True).sum())
    _check_size(links, f"A distance band of {metres:,.0f} m", "Use a shorter DISTANCE, or KNN.")
    return tree.query_pairs(reach, output_type="ndarray").astype(np.int32)


def _grid_coordinates(places: Places, metres: float) -> np.ndarray | None:
    """The centroids in the map's own metres, if they lie on a regular grid there.

    They do if a tenth of them are at one and the same distance from their nearest neighbour. Two features that are
    each other's nearest prove nothing, unless they are exactly `metres` apart.
    """
    if places.ground.in_degrees:
        return None
    on_map = places.centroids * places.ground.map_unit
    distinct = on_map[np.unique(places.spots)]
    spacings = np.sort(nearest_distances(distinct, len(distinct) // 2000 + 1))
    equals = np.searchsorted(spacings, spacings + SAME_METRES) - np.arange(len(spacings))
    telling = (equals > 2) | (np.abs(spacings - metres) <= SAME_METRES)
    return on_map if (telling & (equals >= len(spacings) / 10)).any() else None


def delaunay(places: Places) -> Graph:
    """Link the features whose centroids share a Delaunay triangle. Twins link each other and share neighbours."""
    places.ground.require_metres("Delaunay")
    plane = places.ground.flatten(places.positions)
    firsts, spots = np.unique(first_equal(plane[:, 0], plane[:, 1]), return_inverse=True)
    points, on_map = plane[firsts] - plane.mean(axis=0), places.centroids[firsts]
    spread = np.linalg.svd(on_map - on_map.mean(axis=0), compute_uv=False)
    if len(points) < 3 or spread[1] < 1e-9 * spread[0]:  # in a row, each point's neighbours are those beside it
        order = np.argsort(points[:, np.argmax(np.ptp(points, axis=0))])
        links = Graph.from_links(len(points), order[:-1], order[1:], both_ways=True)
    else:
        try:
            triangles = Delaunay(points)
        except QhullError as error:
            raise InputError("The centroids lie too nearly in one line for Delaunay. Use KNN.") from error
        sides = _solid(triangles)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        spots = _merge_coplanar(spots, triangles)
        links = Graph.from_links(len(points), sides[:, 0], sides[:, 1], both_ways=True)
    sizes = np.bincount(spots, minlength=len(points)).astype(float)
    _check_size(sizes @ (links.to_scipy() @ sizes + sizes), "Delaunay's graph", "Many features coincide: use KNN.")
    matrix = links.to_scipy() + sparse.eye_array(len(points), format="csr")
    return Graph.from_scipy(matrix[spots][:, spots])


def _solid(triangles: Delaunay) -> np.ndarray:
    """The triangles, less the flat ones that the Earth's curve makes along a straight edge of the layer."""
    corners = triangles.points[triangles.simplices]
    sides = corners - np.roll(corners, 1, axis=1)
    doubled_area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0])
    squares = np.sort(np.square(sides).sum(axis=2), axis=1)
    flat = (doubled_area < 2e-4 * np.sqrt(squares[:, 0] * squares[:, 1])) & (squares[:, 0] > 1e-6 * squares[:, 2])
    kept = triangles.simplices[~flat]
    return kept if len(np.unique(kept)) == len(np.unique(triangles.simplices)) else triangles.simplices


def _merge_coplanar(spots: np.ndarray, triangles: Delaunay) -> np.ndarray:
    """Treat a point that Qhull couldn't tell from another as that one's twin."""
    merged = np.arange(triangles.npoints)
    merged[triangles.coplanar[:, 0]] = triangles.coplanar[:, 2]
    return merged[spots]
