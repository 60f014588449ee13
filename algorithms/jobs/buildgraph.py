"""The job of `buildgraph`."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..graphs.build import build, link_table, summary
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..tables.data import Features, Result


def build_graph(
    features: Features,
    options: GraphOptions = GraphOptions(),
    *,
    edges: Edges | None = None,
    wanted: Collection[str] = ("OUTPUT",),
) -> Result:
    """Draw the links between neighbouring features.

    Parameters
    ----------
    features : Features
        Polygons, points or lines, from `layer`.
    options : GraphOptions, optional
        Which features count as neighbours.
    edges : Edges, optional
        Your own links, in place of a graph built from the geometries. `with_graph` makes them.
    wanted : collection of str, optional
        Leave out ``"OUTPUT"`` to count the links without drawing them.

    Returns
    -------
    Result
        The table ``OUTPUT`` has a line for each link, with its ``source``, ``target`` and ``weight``. Features are
        named by their ids, or else by their row numbers from 1. The figures are ``LINKS`` (two areas that neighbour
        each other have two), ``ISLANDS`` (features with no neighbour) and ``COMPONENTS`` (connected pieces).

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, 0, x + 1, 1) for x in (0, 1, 5)]
    >>> sg.build_graph(sg.layer(squares)).figures
    {'LINKS': 2, 'ISLANDS': 1, 'COMPONENTS': 2}
    """
    places = Places.of(features)
    graph = build(features, places, options, edges)
    result = Result(figures=summary(graph))
    if "OUTPUT" in wanted:
        sources, targets, weights = graph.entries()
        result.tables["OUTPUT"] = link_table(features, places, np.column_stack([sources, targets]), weights)
    return result
