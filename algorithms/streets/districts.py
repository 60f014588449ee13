"""Districts: a few polygons that each have one class, built from the blocks between classed streets.

All geometries here are on a flat map in metres.
"""

from __future__ import annotations

import heapq
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import sparse, spatial

from ..graphs.pieces import first_equal, vertices_of

SAMPLE_METRES = 40
"""Streets are stood for by points at most this far apart."""
FRONTAGE_METRES = 15
"""The streets and junctions this close to a block decide its class."""
ISLAND_METRES, ISLAND_REACH_METRES = 30, 100
"""A block narrower than the first is a traffic island or a central reservation. It looks as far as the second."""
LARGEST_BLOCK = 250_000
"""Square metres. Anything larger that streets enclose is open land, which is shared out to the nearest streets."""
WIDEST_GAP_METRES = 500
"""Open land belongs to a district if streets surround it at no more than this distance from each other."""
MARGIN_METRES = 30
"""How far a district reaches beyond its outermost streets."""
NARROWEST_METRES = 100
"""A strip of open land narrower than this, such as that along a lone country road, belongs to no district."""
PRECISION_METRES = 0.01


@dataclass(frozen=True)
class Samples:
    """Points that stand for the classed features, in order of location. `weights` are metres of street, or 1."""

    xy: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, geometries: np.ndarray, labels: np.ndarray) -> Samples:
        if (shapely.get_dimensions(geometries) == 1).all():
            vertices, owners, starts = vertices_of(shapely.segmentize(geometries, SAMPLE_METRES))
            tails, heads = vertices[starts], vertices[starts + 1]
            xy, owners, weights = (tails + heads) / 2, owners[starts], np.hypot(*(heads - tails).T)
        else:
            xy, owners = shapely.get_coordinates(geometries, return_index=True)
            weights = np.ones(len(xy))
        xy = np.round(xy / PRECISION_METRES) * PRECISION_METRES
        order = np.lexsort([labels[owners], *xy.T])
        return cls(xy[order], labels[owners][order], weights[order])

    def thinned(self) -> Samples:
        """One in each small cell."""
        keep = np.unique(first_equal(*np.floor(self.xy / SAMPLE_METRES).T))
        return Samples(self.xy[keep], self.labels[keep], self.weights[keep])


def draw_districts(samples: Samples, streets: np.ndarray, least_area: float) -> tuple[np.ndarray, np.ndarray]:
    """Polygons that don't overlap, each of at least `least_area` square metres, and the label of each."""
    blocks, block_labels = _classed_blocks(streets, samples)
    built_up = _joined(blocks) if len(blocks) else shapely.Polygon()
    samples = samples.thinned()
    land, land_labels = _open_land(_extent(built_up, samples.xy, least_area), built_up, samples)
    blocks, block_labels = _dissolve(blocks, block_labels)
    patches, labels = _fitted_together(np.concatenate([blocks, land]), np.concatenate([block_labels, land_labels]))
    if not len(patches):
        return patches, labels
    districts, labels = _dissolve(patches, _absorb_small(patches, labels, least_area))
    areas = shapely.area(districts)
    order = np.lexsort([labels, -areas.round()])[: (areas >= least_area).sum()]
    return districts[order], labels[order]


def _polygons_in(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single polygons among the parts of the geometries, and the index of the geometry that each came from."""
    parts, owners = shapely.get_parts(geometries, return_index=True)
    keep = shapely.area(parts) > 0
    return parts[keep], owners[keep]


def _faces(lines: np.ndarray) -> np.ndarray:
    """The polygons that some lines enclose."""
    noded = shapely.union_all(lines, grid_size=PRECISION_METRES)
    return shapely.get_parts(shapely.polygonize(shapely.get_parts(noded)))


def _joined(polygons: np.ndarray) -> shapely.Geometry:
    """The union of polygons whose borders match exactly. GEOS 3.13 can return a ring that touches itself."""
    return shapely.make_valid(shapely.coverage_union_all(polygons))


def _dissolve(polygons: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the polygons that have one label and a common border. Their borders must match exactly."""
    present = np.unique(labels)
    unions = np.array([_joined(polygons[labels == label]) for label in present], object)
    parts, owners = _polygons_in(unions)
    return parts, present[owners]


def _classed_blocks(streets: np.ndarray, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The street blocks, each with the class that has most of its frontage. Those with none are left out."""
    blocks = _faces(streets)
    blocks = blocks[shapely.area(blocks) <= LARGEST_BLOCK]
    is_island = shapely.is_empty(shapely.buffer(blocks, -ISLAND_METRES / 2, join_style="mitre"))
    reach = np.where(is_island, ISLAND_REACH_METRES, FRONTAGE_METRES)
    block, sample = shapely.STRtree(shapely.points(samples.xy)).query(blocks, "dwithin", distance=reach)
    shape = len(blocks), samples.labels.max() + 1
    votes = sparse.coo_array((samples.weights[sample], (block, samples.labels[sample])), shape).toarray().round(1)
    voted = votes.any(axis=1)
    return blocks[voted], votes[voted].argmax(axis=1)


def _extent(built_up: shapely.Geometry, xy: np.ndarray, least_area: float) -> shapely.Geometry:
    """The blocks, and the open land that streets surround, with a margin and without narrow strips or small holes."""
    surrounded = shapely.Polygon()
    with suppress(spatial.QhullError):  # points in a line surround nothing
        corners = xy[spatial.Delaunay(xy).simplices]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        triangles = shapely.polygons(corners[longest <= WIDEST_GAP_METRES])
        if len(triangles := triangles[shapely.area(triangles) > 1e-6]):
            surrounded = _joined(triangles)
    extent = shapely.union(surrounded, built_up)
    for metres in (MARGIN_METRES, -NARROWEST_METRES / 2, NARROWEST_METRES / 2):
        extent = shapely.buffer(extent, metres, join_style="mitre", mitre_limit=1.5)
    faces = shapely.get_parts(shapely.polygonize(shapely.get_rings(shapely.get_parts(extent))))
    return shapely.union_all([extent, *faces[shapely.area(faces) < least_area]])


def _open_land(extent: shapely.Geometry, built_up: shapely.Geometry, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The land of the districts that is in no block, cut up by the class of the nearest sample."""
    if extent.is_empty or len(samples.xy) < 2:
        return np.empty(0, object), np.empty(0, np.int64)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(samples.xy), extend_to=extent, ordered=True))
    nearest, labels = _dissolve(cells, samples.labels)
    land, _ = _polygons_in(np.array([shapely.difference(extent, built_up)]))
    nearest = shapely.make_valid(nearest)
    piece, region = shapely.STRtree(nearest).query(land, "intersects")
    parts, owners = _polygons_in(shapely.intersection(land[piece], nearest[region]))
    return parts, labels[region][owners]


def _fitted_together(polygons: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same labelled ground, redrawn so that neighbours share their borders vertex for vertex."""
    faces = _faces(shapely.boundary(polygons))
    polygon, face = shapely.STRtree(shapely.point_on_surface(faces)).query(polygons, "intersects")
    face_labels = np.full(len(faces), -1)
    face_labels[face] = labels[polygon]
    # Rounding leaves slivers between the polygons, which take any class for now. Real holes stay empty.
    face_labels[(face_labels < 0) & (shapely.area(faces) < shapely.length(faces) * PRECISION_METRES)] = 0
    return _dissolve(faces[face_labels >= 0], face_labels[face_labels >= 0])


def _common_borders(patches: np.ndarray) -> list[Counter[int]]:
    """For each patch, the length of the border that it shares with each of its neighbours."""
    xy, owners, starts = vertices_of(patches, shapely.boundary)
    vertices = first_equal(*xy.T)
    tails, heads = vertices[starts], vertices[starts + 1]
    twins = first_equal(np.minimum(tails, heads), np.maximum(tails, heads))
    shared = owners[starts] != owners[starts[twins]]
    lengths = np.hypot(*(xy[heads] - xy[tails]).T)
    borders: list[Counter[int]] = [Counter() for _ in patches]
    for one, other, length in zip(
        owners[starts][shared].tolist(), owners[starts[twins]][shared].tolist(), lengths[shared]
    ):
        borders[one][other] += length
        borders[other][one] += length
    return borders


def _absorb_small(patches: np.ndarray, labels: np.ndarray, least_area: float) -> np.ndarray:
    """Each patch's label once the small ones, smallest first, have taken the class with most of their border."""
    areas, borders = shapely.area(patches).round(1), _common_borders(patches)
    members = [[patch] for patch in range(len(patches))]
    labels = labels.copy()
    queue = list(zip(areas.tolist(), range(len(patches))))
    heapq.heapify(queue)
    while queue and queue[0][0] < least_area:
        area, small = heapq.heappop(queue)
        if area != areas[small] or not borders[small]:  # it has grown or been absorbed since, or is an island
            continue
        by_label: Counter[int] = Counter()
        for neighbour, length in borders[small].items():
            by_label[labels[neighbour]] += length
        label = by_label.most_common(1)[0][0]
        labels[members[small]] = label
        # It now bridges all its neighbours of that class, so they become one patch.
        for joined in [neighbour for neighbour in borders[small] if labels[neighbour] == label]:
            areas[small] += areas[joined]
            members[small] += members[joined]
            _hand_over_borders(borders, joined, small)
        heapq.heappush(queue, (areas[small], small))
    return labels


def _hand_over_borders(borders: list[Counter[int]], old: int, new: int) -> None:
    for neighbour, length in borders[old].items():
        del borders[neighbour][old]
        if neighbour != new:
            borders[neighbour][new] += length
            borders[new][neighbour] += length
    borders[old].clear()
