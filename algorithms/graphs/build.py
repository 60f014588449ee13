"""Chooses and runs a graph builder. Every tool gets its graph here."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from scipy import sparse

from ..runtime.feedback import InputError, log
from ..runtime.limits import require_memory
from ..tables.arrays import shapes_of
from ..tables.data import Features, Figure, Shapes, Table
from .contiguity import contiguity
from .edges import index_by_id, own_links
from .graph import Graph
from .options import ID, Edges, GraphOptions
from .places import Places
from .proximity import band, delaunay, nearest

BYTES_PER_LINE = 400


def kind_of(places: Places, options: GraphOptions) -> str:
    """The builder that the options stand for."""
    if options.graph != "Auto":
        return options.graph
    return "Queen" if places.are_polygons else "KNN"


def build(features: Features, places: Places, options: GraphOptions, edges: Edges | None = None) -> Graph:
    """The graph among `places`, which are those of `features`."""
    if len(places) < 2:
        raise InputError(f"Layer '{features.name}' has only one usable feature, and a graph needs at least two.")
    if edges is None:
        kind, graph = kind_of(places, options), _from_geometry(places, options)
    else:
        kind, graph = "Your own", own_links(features, places, edges, options.heaviest)
        if edges.add:
            kind = f"{kind_of(places, options)} and your own"
            graph = Graph.from_scipy(graph.to_scipy().maximum(_from_geometry(places, options).to_scipy()))
    if not len(graph.targets):
        raise InputError(
            f"No two features of '{features.name}' are linked. Set a TOLERANCE that bridges the gaps between "
            "areas, use a longer DISTANCE, or choose the KNN graph."
        )
    islands = int((graph.degrees == 0).sum())
    log.info(
        f"{kind} graph: {len(graph):,} regions, {len(graph.targets):,} links, {graph.degrees.mean():.2f} links "
        f"each on average, {islands:,} islands, {graph.components:,} components."
    )
    if islands:
        log.warning(f"{islands:,} features are islands, with no neighbour.")
    return graph


def _from_geometry(places: Places, options: GraphOptions) -> Graph:
    kind = kind_of(places, options)
    if options.distance is not None and kind != "Distance":
        log.warning(f"DISTANCE has no effect on the {kind} graph. Set GRAPH to Distance to use it.")
    if kind == "KNN":
        if options.graph == "Auto" and options.neighbours >= len(places):
            log.warning(f"There are only {len(places)} features, so each has all the others as neighbours.")
            return nearest(places, len(places) - 1)
        return nearest(places, options.neighbours)
    if kind == "Distance":
        return band(places, options.distance)
    if kind == "Delaunay":
        return delaunay(places)
    if not places.are_polygons:
        raise InputError(
            f"{kind} neighbours need polygons, which layer '{places.ground.layer}' doesn't have. "
            "Choose KNN, Distance or Delaunay."
        )
    return contiguity(places, rook=kind == "Rook", tolerance=options.tolerance)


def names_of(features: Features) -> np.ndarray:
    """What links call the features: their ids, or else their row numbers from 1."""
    return np.array(list(index_by_id(features))) if ID in features.text else np.arange(1, len(features) + 1)


def link_table(features: Features, places: Places, ends: np.ndarray, weights: np.ndarray) -> Table:
    """A line for each row of `ends`, which holds a source and a target among `places`."""
    require_memory(
        len(ends) * BYTES_PER_LINE,
        f"Drawing {len(ends):,} links",
        "Use a sparser graph, or leave out OUTPUT: the other tools build their graphs without drawing them.",
    )
    order = np.lexsort(places.rows[ends].T[::-1])
    sources, targets = names_of(features)[places.rows[ends[order]]].T
    lines = shapely.linestrings(places.ground.wrap(places.anchors())[ends[order]])
    columns = {"source": sources, "target": targets, "weight": weights[order]}
    return Table(columns, geometry="LineString", shapes=shapes_of(lines))


def summary(graph: Graph) -> dict[str, Figure]:
    return {"LINKS": len(graph.targets), "ISLANDS": int((graph.degrees == 0).sum()), "COMPONENTS": graph.components}


def in_row_order(graph: Graph, places: Places, rows: int) -> Graph:
    """A graph among places as one among all of the layer's rows."""
    ends = places.rows[graph.sources], places.rows[graph.targets]
    return Graph.from_scipy(sparse.coo_array((graph.weights, ends), shape=(rows, rows)))


def graph_of(features: Features, options: GraphOptions = GraphOptions()) -> Graph:
    """A layer's graph, with the areas in the layer's own order."""
    places = Places.of(features)
    return in_row_order(build(features, places, options), places, len(features))


def with_graph(features: Features, graph: Graph) -> tuple[Features, Edges]:
    """The layer and the `edges` to give a job, so that it uses `graph`, whose areas are in the layer's order."""
    if len(graph) != len(features):
        raise InputError(f"The graph has {len(graph):,} areas, and the layer {len(features):,}.")
    ends = {"source": graph.sources.astype(str).tolist(), "target": graph.targets.astype(str).tolist()}
    table = Features("graph", Shapes.pack([None] * len(graph.targets)), numbers={"weight": graph.weights}, text=ends)
    return replace(features, text=features.text | {ID: [str(row) for row in range(len(graph))]}), Edges(table)
