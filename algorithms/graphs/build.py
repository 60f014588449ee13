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
from . import format1
from .contiguity import contiguity
from .edges import ids_of, own_links
from .graph import Graph
from .options import ID, Edges, GraphOptions
from .places import Places
from .proximity import band, delaunay, least_distance, nearest

BYTES_PER_LINE = 400


def kind_of(places: Places, options: GraphOptions) -> str:
    """The builder that the options stand for."""
    if options.graph != "Auto":
        return options.graph
    return "Queen" if places.are_polygons else "KNN"


def resolved(places: Places, options: GraphOptions) -> GraphOptions:
    """Options that build the same graph, with nothing left to be decided from the layer."""
    kind = kind_of(places, options)
    if kind == "Distance" and options.distance is None and len(places) > 1:
        return replace(options, distance=least_distance(places))
    if kind == "KNN" and options.graph == "Auto" and options.neighbours >= len(places) > 1:
        log.warning(f"There are only {len(places)} features, so each has all the others as neighbours.")
        return replace(options, graph=kind, neighbours=len(places) - 1)
    return replace(options, graph=kind)


def build(
    features: Features, places: Places, options: GraphOptions, edges: Edges | None = None, *, require_links: bool = True
) -> Graph:
    """The graph among `places`, which are those of `features`.

    Without `require_links`, as when a saved model meets a few areas, too few features or links are no error.
    """
    if len(places) < 2:
        if require_links:
            raise InputError(f"Layer '{features.name}' has only one usable feature, and a graph needs at least two.")
        return Graph.from_scipy(sparse.csr_array((len(places), len(places))))
    if not require_links:
        options = replace(options, neighbours=min(options.neighbours, len(places) - 1))
    if edges is None:
        kind, graph = kind_of(places, options), _from_geometry(places, options)
    else:
        kind, graph = "Your own", own_links(features, places, edges, options.heaviest)
        if edges.add:
            kind, graph = f"{kind_of(places, options)} and your own", _combined(graph, _from_geometry(places, options))
    if require_links and not len(graph.targets):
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


def _combined(own: Graph, built: Graph) -> Graph:
    """The links of both graphs. One that is in both has the greater weight."""
    extra = (built.to_scipy() - own.to_scipy()).maximum(0).tocoo()
    entries = (np.concatenate(parts) for parts in zip(own.entries(), (extra.row, extra.col, extra.data)))
    return Graph.from_weights(len(own), *entries)


def _from_geometry(places: Places, options: GraphOptions) -> Graph:
    is_format_1 = isinstance(options, format1.Format1GraphOptions)
    if is_format_1 and options.graph == "Distance":
        return format1.band(places, options.distance)
    options = resolved(places, options)
    kind = options.graph
    if options.distance is not None:
        if kind == "Distance":
            return band(places, options.distance)
        log.warning(f"DISTANCE has no effect on the {kind} graph. Set GRAPH to Distance to use it.")
    if kind == "KNN":
        return (format1.nearest if is_format_1 else nearest)(places, options.neighbours)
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
    return np.array(ids_of(features)) if ID in features.text else np.arange(1, len(features) + 1)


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
    sources, targets, weights = graph.entries()
    return Graph.from_weights(rows, places.rows[sources], places.rows[targets], weights)


def graph_of(features: Features, options: GraphOptions = GraphOptions()) -> Graph:
    """Build a layer's neighbour graph.

    Parameters
    ----------
    features : Features
        Polygons, points or lines, from `layer`.
    options : GraphOptions, optional
        Which features count as neighbours. By default they are the polygons that touch, or the 8 nearest points.

    Returns
    -------
    Graph
        Its areas are numbered from 0, in the layer's own order. A feature with no geometry has no links.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, y, x + 1, y + 1) for x in range(2) for y in range(2)]
    >>> sg.graph_of(sg.layer(squares), sg.GraphOptions(graph="Rook")).degrees.tolist()
    [2, 2, 2, 2]
    """
    places = Places.of(features)
    return in_row_order(build(features, places, options), places, len(features))


def with_graph(features: Features, graph: Graph) -> tuple[Features, Edges]:
    """Prepare a layer so that a job uses a graph of your own.

    Parameters
    ----------
    features : Features
        The layer, from `layer`.
    graph : Graph
        Its areas are the layer's rows, in order.

    Returns
    -------
    features : Features
        The layer, with ids that the edges refer to.
    edges : Edges
        What to give the job as its `edges`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import numpy as np, shapely
    >>> towns = sg.layer(shapely.points([(0, 0), (5, 0), (9, 0)]), numbers={"jobs": [1, 2, 3]})
    >>> ferry = sg.Graph.from_links(3, np.array([0]), np.array([2]), both_ways=True)
    >>> towns, edges = sg.with_graph(towns, ferry)
    >>> sg.spatial_lag(towns, edges=edges).tables["OUTPUT"].columns["lag_jobs"].tolist()
    [3.0, nan, 1.0]
    """
    if len(graph) != len(features):
        raise InputError(f"The graph has {len(graph):,} areas, and the layer {len(features):,}.")
    sources, targets, weights = graph.entries()
    ends = {"source": sources.astype(str).tolist(), "target": targets.astype(str).tolist()}
    table = Features("graph", Shapes.pack([None] * len(weights)), numbers={"weight": weights}, text=ends)
    return replace(features, text=features.text | {ID: [str(row) for row in range(len(graph))]}), Edges(table)
