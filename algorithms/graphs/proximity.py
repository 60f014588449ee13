"""Neighbours by distance between centroids: the nearest few, a band, or Delaunay's."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree, QhullError

from ..runtime.feedback import InputError, log
from ..runtime.limits import require_memory
from .graph import Graph
from .pieces import first_equal
from .places import Places

BYTES_PER_LINK = 64
"""The peak while a graph is built and used, measured on London's distance band."""


def _check_size(links: float, what: str, remedy: str) -> None:
    require_memory(links * BYTES_PER_LINK, f"{what}, with about {links:,.0f} links,", remedy)


def _tree(places: Places) -> KDTree:
    return KDTree(places.positions, leafsize=16, balanced_tree=False)


def nearest(places: Places, neighbours: int) -> Graph:
    """Link each feature to its nearest others. Features in the same place choose each other first."""
    count = len(places)
    places.ground.require_metres("KNN")
    if neighbours >= count:
        raise InputError(
            f"Layer '{places.ground.layer}' has {count:,} usable features, too few for {neighbours:,} neighbours "
            f"each. Set NEIGHBOURS to {max(count - 1, 1):,} or fewer."
        )
    _check_size(count * neighbours, f"A graph of {neighbours:,} nearest neighbours", "Lower NEIGHBOURS.")
    found = _tree(places).query(places.positions, neighbours + 1, workers=-1)[1]
    itself = found == np.arange(count)[:, None]
    itself[~itself.any(axis=1), -1] = True  # among many twins, a feature may not find itself
    targets = np.sort(found[~itself].reshape(count, neighbours), axis=1).astype(np.int32).ravel()
    return Graph(np.arange(count + 1) * neighbours, targets, np.ones(len(targets)))


def band(places: Places, metres: float | None) -> Graph:
    """Link the features within `metres` of each other; if None, the least distance that leaves no island."""
    ground, tree = places.ground, _tree(places)
    ground.require_metres("a distance band")
    if metres is None:
        metres = float(ground.metres(tree.query(places.positions, 2, workers=-1)[0][:, 1].max()))
        log.info(f"The smallest distance that leaves no island is {metres:,.2f} m.")
    reach = ground.chord(metres) * (1 + 1e-9)
    step = len(places) // 500 + 1
    links = step * float(tree.query_ball_point(places.positions[::step], reach, return_length=True).sum())
    _check_size(links, f"A distance band of {metres:,.0f} m", "Use a shorter DISTANCE, or KNN.")
    pairs = tree.query_pairs(reach, output_type="ndarray").astype(np.int32)
    if not ground.in_degrees and abs(ground.scale()[0] - 1) < 0.01:
        pairs = np.concatenate([pairs, _grid_pairs(places, metres)])
    return Graph.from_links(len(places), pairs[:, 0], pairs[:, 1], both_ways=True)


def _grid_pairs(places: Places, metres: float) -> np.ndarray:
    """The pairs that are exactly `metres` apart along an axis of the map.

    The cells of a 1 km grid are 999.6 to 1,000.4 m apart on the ground, and a band of 1,000 m is meant to link
    them all.
    """
    cells = np.round(places.centroids * 1e4).astype(np.int64)
    step, count = round(metres * 1e4), len(places)
    moved = np.concatenate([cells, cells + [step, 0], cells + [0, step]])
    found = first_equal(moved[:, 0], moved[:, 1])[count:]
    hits = np.flatnonzero(found < count)
    return np.column_stack([hits % count, found[hits]]).astype(np.int32)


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
