"""Queen and Rook neighbours.

Shared vertices settle nearly every pair at the cost of a hash. Geometry is tested only where a border has no
exact twin: on coasts, at T-junctions, and where boundaries were digitised twice.
"""

from __future__ import annotations

import numpy as np
import shapely
from scipy import sparse

from ..runtime.limits import require_memory
from .boxes import near_pairs
from .graph import Graph
from .pieces import first_equal, project, vertices_of
from .places import Places

DEFAULT_METRES = 0.1
DEFAULT_SHARE = 0.002
"""The default tolerance where the units are unknown, as a share of the typical area's width."""


def contiguity(places: Places, *, rook: bool = False, tolerance: float | None = None) -> Graph:
    """Link areas that touch or overlap, or with `rook` those that do so along a stretch of border.

    Gaps of up to `tolerance` metres, as measured in the middle of the layer, count as touching.
    """
    ground, count = places.ground, len(places)
    xy, owners, starts = vertices_of(places.geometries, _outlines)
    x = xy[:, 0] - ground.period * (xy[:, 0] >= ground.period / 2)  # the two edges of a world map meet
    vertices = first_equal(x, xy[:, 1])
    starts = starts[vertices[starts] != vertices[starts + 1]]
    tails, heads = vertices[starts], vertices[starts + 1]
    borders = first_equal(np.minimum(tails, heads), np.maximum(tails, heads))
    touching = _sharing(count, owners, vertices)

    # A piece with an exact twin has no gap to mend, but a tolerance that the user gave may reach past the twin.
    loose = starts[np.bincount(borders)[borders] != 2] if tolerance is None else starts
    scale = ground.scale()
    if tolerance is None:
        tolerance = (
            DEFAULT_METRES if ground.known else DEFAULT_SHARE * np.median(shapely.area(places.geometries)) ** 0.5
        )
    first, second = _near(places, np.unique(owners[loose]), touching, scale, tolerance)
    queen = _union(touching, first, second)
    if not rook:
        return queen

    sharing = _sharing(count, owners[starts], borders)
    along = _running_along(xy * scale, owners, loose, tolerance, count)
    found = _union(sharing, *along)
    doubtful = Graph.from_scipy(sparse.triu(queen.to_scipy() - found.to_scipy()) > 0)
    is_loose = np.bincount(owners[loose], minlength=count) > 0
    keep = is_loose[doubtful.sources] | is_loose[doubtful.targets]
    first, second = doubtful.sources[keep], doubtful.targets[keep]
    overlaps = shapely.intersection(*(shapely.make_valid(places.geometries[side]) for side in (first, second)))
    deep = shapely.area(overlaps) * scale.prod() > shapely.length(overlaps) * scale.max() * tolerance / 2
    return _union(found, first[deep], second[deep])


def _outlines(polygons: np.ndarray) -> np.ndarray:
    outlines = shapely.boundary(polygons)
    mixed = shapely.is_missing(outlines)  # a collection has no boundary of its own
    outlines[mixed] = shapely.boundary(shapely.buffer(polygons[mixed], 0))
    return outlines


def _union(graph: Graph, first: np.ndarray, second: np.ndarray) -> Graph:
    if not len(first):
        return graph
    sources, targets = np.concatenate([graph.sources, first]), np.concatenate([graph.targets, second])
    return Graph.from_links(len(graph), sources, targets, both_ways=True)


def _sharing(count: int, owners: np.ndarray, things: np.ndarray) -> Graph:
    """Link the areas that own the same thing."""
    _check_size(float(np.square(np.bincount(things), dtype=float).sum()))
    starts = np.searchsorted(owners, np.arange(count + 1))
    owned = sparse.csr_array((np.ones(len(things), bool), things, starts), shape=(count, len(things) + 1))
    return Graph.from_scipy(owned @ owned.T)


def _check_size(pairs: float) -> None:
    require_memory(
        pairs * 16,
        f"Comparing about {pairs:,.0f} pairs of borders",
        "Use a smaller TOLERANCE, delete duplicate geometries, or use KNN.",
    )


def _near(
    places: Places, areas: np.ndarray, linked: Graph, scale: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs within `tolerance` that include one of `areas` and aren't `linked` yet."""
    geometries, count = places.geometries, len(places)
    reach = np.concatenate([-tolerance / scale, tolerance / scale])
    boxes = shapely.box(*(shapely.bounds(geometries[areas]) + reach).T)
    tree = shapely.STRtree(geometries)
    step = len(boxes) // 64 + 1
    _check_size(8.0 * step * tree.query(boxes[::step]).shape[1])
    asked, second = tree.query(boxes)
    first, second = np.minimum(areas[asked], second), np.maximum(areas[asked], second)
    fresh = Graph.from_scipy(Graph.from_links(count, first, second).to_scipy() > linked.to_scipy())
    first, second = fresh.sources, fresh.targets
    involved = np.union1d(first, second)
    scaled = np.empty(count, object)
    scaled[involved] = shapely.transform(geometries[involved], lambda xy: xy * scale)
    shapely.prepare(scaled[first])
    close = shapely.dwithin(scaled[first], scaled[second], tolerance)
    return first[close], second[close]


def _running_along(
    xy: np.ndarray, owners: np.ndarray, starts: np.ndarray, tolerance: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of areas whose pieces, of those at `starts`, lie side by side for more than a corner's length."""
    first, second = (starts[side] for side in near_pairs(xy[starts], xy[starts + 1], tolerance))
    apart = owners[first] != owners[second]
    first, second = first[apart], second[apart]
    tails, along = xy[first], xy[first + 1] - xy[first]
    shares = [project(xy[second + end], tails, xy[first + 1])[0] for end in (0, 1)]
    gaps = [project(tails + along * share[:, None], xy[second], xy[second + 1])[1] for share in shares]
    lengths = np.abs(shares[1] - shares[0]) * np.hypot(*along.T) * (np.maximum(*gaps) <= tolerance + 1e-9)
    shared = sparse.coo_array((lengths, (owners[first], owners[second])), shape=(count, count)).tocsr().tocoo()
    pieces = np.flatnonzero(owners[1:] == owners[:-1])
    perimeters = np.bincount(owners[pieces], np.hypot(*(xy[pieces + 1] - xy[pieces]).T), count)
    corner = np.minimum(2 * tolerance, 0.01 * np.minimum(perimeters[shared.row], perimeters[shared.col]))
    return shared.row[shared.data > corner], shared.col[shared.data > corner]
