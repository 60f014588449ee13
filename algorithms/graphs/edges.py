"""The user's own links, from a table of ids or from drawn lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..runtime.feedback import InputError, listed, log
from ..tables.codes import match_codes, repeated_codes
from ..tables.data import Features
from .graph import Graph
from .options import ID, Edges
from .pieces import first_equal
from .places import Places, geometries_of, reprojected

REACH_METRES = 25
"""How far from a point or a line a hand-drawn link may end."""


def ids_of(features: Features) -> list[str]:
    """The layer's ids, which must be present and different."""
    layer, ids = features.name, features.text[ID]
    if "" in ids:
        raise InputError(
            f"Row {ids.index('') + 1} of layer '{layer}' has no id. Fill it in, or choose another ID_FIELD."
        )
    if repeated := repeated_codes(ids):
        raise InputError(
            f"Layer '{layer}' repeats the ids {listed(repeated)}. Choose an ID_FIELD that is different on every "
            "row, or dissolve the repeats."
        )
    return ids


def rows_by_id(features: Features, names: Sequence[str], origin: str) -> np.ndarray:
    """The layer's row for each of the `names` that the table or file `origin` uses, however it spells them."""
    ids, distinct = ids_of(features), list(dict.fromkeys(names))
    rows = dict(zip(distinct, match_codes(ids, distinct).tolist()))
    if unknown := [name for name, row in rows.items() if row < 0]:
        raise InputError(
            f"'{origin}' has ids that layer '{features.name}' doesn't have: {listed(unknown, 4)}. The layer's ids "
            f"are {listed(ids, 4)}. Check ID_FIELD, and any filter or selection."
        )
    return np.array([rows[name] for name in names], np.int64)


def own_links(features: Features, places: Places, edges: Edges, heaviest: int | None) -> Graph:
    """The graph that `edges` describes. A repeated link counts once, with the sum of its weights if it has any."""
    table = edges.table
    if not len(table):
        raise InputError(f"The edges '{table.name}' have no rows. Check the layer's filter and its selection.")
    if heaviest and not table.numbers:
        raise InputError(f"HEAVIEST needs weights. Name the WEIGHT_FIELD of '{table.name}'.")
    weights = table.matrix(list(table.numbers))[:, 0] if table.numbers else np.ones(len(table))
    if (wrong := np.flatnonzero(~(weights >= 0))).size:
        raise InputError(f"Row {wrong[0] + 1} of '{table.name}' has a missing or negative weight. Mend or delete it.")
    sources, targets = (_by_id if ID in features.text else _by_ends)(features, places, table)
    if "source" not in table.text:  # drawn lines link both ways
        back = sources != targets
        sources, targets = np.concatenate([sources, targets[back]]), np.concatenate([targets, sources[back]])
        weights = np.concatenate([weights, weights[back]])

    keep = (sources >= 0) & (targets >= 0)
    if not edges.are_weights_matrix and (idle := (weights == 0) | (sources == targets)).any():
        log.info(f"Left out {idle.sum():,} edges that have a weight of 0 or lead from a feature to itself.")
        keep &= ~idle
    graph = Graph.from_weights(len(places), sources[keep], targets[keep], weights[keep])
    if heaviest:
        return _heaviest(graph, places, heaviest)
    return graph if table.numbers else graph.unweighted()


def _heaviest(graph: Graph, places: Places, count: int) -> Graph:
    """Each source's `count` heaviest links. Equal links to features in one place stay or go together."""
    order = np.lexsort([-graph.weights, graph.sources])
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - graph.starts[graph.sources]
    ranks = ranks[first_equal(first_equal(graph.sources, places.spots[graph.targets]), graph.weights)]
    kept = Graph.from_scipy(graph.to_scipy(graph.weights * (ranks < count)))
    return replace(kept, own_weights=graph.own_weights)


def _by_id(features: Features, places: Places, table: Features) -> tuple[np.ndarray, np.ndarray]:
    if not {"source", "target"} <= table.text.keys():
        raise InputError(
            f"With an ID_FIELD, the edges '{table.name}' need the fields 'source' and 'target'. Rename their "
            "fields, or leave ID_FIELD blank to link by the lines' ends."
        )
    place = places.by_row(len(features))
    # A spreadsheet may have changed the spelling of one column and not of the other.
    sources, targets = (place[rows_by_id(features, table.text[end], table.name)] for end in ("source", "target"))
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
    # Ids that merely look like row numbers give themselves away at the ends that position does settle.
    agrees = (named >= 0) & (twins[named] == twins[found])
    if not agrees[shared].all() or 2 * agrees[~shared].sum() < (named[~shared] >= 0).sum():
        raise InputError(
            f"Some ends of the edges '{table.name}' fall where several features coincide. Link by id instead: "
            "name an ID_FIELD, and give the edges 'source' and 'target'."
        )
    log.info("Features in the same place were told apart by the row numbers in 'source' and 'target'.")
    return np.where(shared, named, found)
