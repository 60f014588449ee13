"""The user's own links, from a table of ids or from drawn lines."""

from __future__ import annotations

from collections import Counter

import numpy as np
import shapely
from scipy import sparse

from ..runtime.feedback import InputError, listed, log
from ..tables.data import Features
from .graph import Graph
from .options import ID, Edges
from .pieces import first_equal
from .places import Places, geometries_of, reprojected

REACH_METRES = 25
"""How far from a point or a line a hand-drawn link may end."""


def index_by_id(features: Features) -> dict[str, int]:
    """Each id's row. Ids must be present and different."""
    layer, ids = features.name, features.text[ID]
    rows = {name: row for row, name in enumerate(ids)}
    if "" in rows:
        raise InputError(f"Row {rows[''] + 1} of layer '{layer}' has no id. Fill it in, or choose another ID_FIELD.")
    if len(rows) < len(ids):
        repeated = [name for name, times in Counter(ids).items() if times > 1]
        raise InputError(
            f"Layer '{layer}' repeats the ids {listed(repeated)}. Choose an ID_FIELD that is different on every "
            "row, or dissolve the repeats."
        )
    return rows


def own_links(features: Features, places: Places, edges: Edges, heaviest: int | None) -> Graph:
    """The graph that `edges` describes. A repeated link counts once, with the sum of its weights if it has any."""
    table = edges.table
    if not len(table):
        raise InputError(f"The edges '{table.name}' have no rows. Check the layer's filter and its selection.")
    weights = table.matrix(list(table.numbers))[:, 0] if table.numbers else np.ones(len(table))
    if (wrong := np.flatnonzero(~(weights >= 0))).size:
        raise InputError(f"Row {wrong[0] + 1} of '{table.name}' has a missing or negative weight. Mend or delete it.")
    sources, targets = (_by_id if ID in features.text else _by_ends)(features, places, table)
    if "source" not in table.text:
        drawn = np.arange(len(sources))
        pairs = first_equal(np.minimum(sources, targets), np.maximum(sources, targets))
        weights = np.tile(weights if table.numbers else pairs == drawn, 2)
        sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    keep = (sources >= 0) & (targets >= 0)
    matrix = sparse.coo_array((weights[keep], (sources[keep], targets[keep])), shape=(len(places),) * 2, dtype=float)
    graph = Graph.from_scipy(matrix)
    if not table.numbers:
        if heaviest:
            raise InputError(f"HEAVIEST needs weights. Name the WEIGHT_FIELD of '{table.name}'.")
        return graph.unweighted()
    if heaviest:
        order = np.lexsort([-graph.weights, graph.sources])
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - graph.starts[graph.sources]
        return Graph.from_scipy(graph.to_scipy(graph.weights * (ranks < heaviest)))
    return graph


def _by_id(features: Features, places: Places, table: Features) -> tuple[np.ndarray, np.ndarray]:
    if not {"source", "target"} <= table.text.keys():
        raise InputError(
            f"With an ID_FIELD, the edges '{table.name}' need the fields 'source' and 'target'. Rename their "
            "fields, or leave ID_FIELD blank to link by the lines' ends."
        )
    rows = index_by_id(features)
    if unknown := sorted({*table.text["source"], *table.text["target"]} - rows.keys()):
        raise InputError(
            f"The edges '{table.name}' name ids that layer '{features.name}' doesn't have: {listed(unknown)}. "
            "Check ID_FIELD and any filter or selection, or delete those edges."
        )
    place = places.by_row(len(features))
    sources, targets = (place[[rows[name] for name in table.text[end]]] for end in ("source", "target"))
    return sources, targets


def _by_ends(features: Features, places: Places, table: Features) -> tuple[np.ndarray, np.ndarray]:
    lines = geometries_of(table) if len(table.shapes.wkb) else np.array([None])
    if (shapely.get_dimensions(lines) != 1).any():
        raise InputError(
            f"Not every row of the edges '{table.name}' is a line. To link by 'source' and 'target', name the "
            "ID_FIELD that they refer to."
        )
    xy, owners = shapely.get_coordinates(lines, return_index=True)
    rows = np.arange(len(lines))
    ends = xy[np.concatenate([np.searchsorted(owners, rows), np.searchsorted(owners, rows, "right") - 1])]
    ends = reprojected(ends, table, features)
    firsts, spots = np.unique(first_equal(*ends.T), return_inverse=True)
    found = _locate(places, places.ground.unwrap(ends[firsts]))
    if (lost := np.flatnonzero(found[spots] < 0)).size:
        raise InputError(
            f"{len(lost):,} ends of the edges '{table.name}' fall on no feature of '{features.name}', the first in "
            f"row {lost[0] % len(lines) + 1}. Move or delete those lines."
        )
    sources, targets = _tell_twins_apart(places, found[spots], table).reshape(2, -1)
    return sources, targets


def _locate(places: Places, xy: np.ndarray) -> np.ndarray:
    """The feature that each point falls on, or -1. Where several qualify, the one whose anchor is nearest."""
    ground, points = places.ground, shapely.points(xy)
    reach = (0.1 if places.are_polygons else REACH_METRES) / ground.scale().min() if ground.known else 1e-9
    asked, hits = shapely.STRtree(places.geometries).query(points, "dwithin", distance=reach)
    gaps = np.round(shapely.distance(points[asked], places.geometries[hits]) / reach, 3)
    order = np.lexsort([hits, np.hypot(*(places.anchors()[hits] - xy[asked]).T), gaps])[::-1]
    found = np.full(len(xy), -1)
    found[asked[order]] = hits[order]
    return found


def _tell_twins_apart(places: Places, found: np.ndarray, table: Features) -> np.ndarray:
    """Use the row numbers that `buildgraph` wrote, where position alone can't choose between features."""
    twins = first_equal(*places.centroids.T)
    shared = np.bincount(twins)[twins[found]] > 1
    if not shared.any():
        return found
    place = {str(row + 1): index for index, row in enumerate(places.rows.tolist())}
    labels = table.text.get("source", []) + table.text.get("target", [])
    named = np.array([place.get(label, -1) for label in labels] if len(labels) == len(found) else [-1] * len(found))
    if ((named < 0) | (twins[named] != twins[found]))[shared].any():
        raise InputError(
            f"Some ends of the edges '{table.name}' fall where several features coincide. Link by id instead: "
            "name an ID_FIELD, and give the edges 'source' and 'target'."
        )
    log.info("Features in the same place were told apart by the row numbers in 'source' and 'target'.")
    return np.where(shared, named, found)
