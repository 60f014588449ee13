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
    """The job behind `buildgraph`."""
    places = Places.of(features)
    graph = build(features, places, options, edges)
    result = Result(figures=summary(graph))
    if "OUTPUT" in wanted:
        ends = np.column_stack([graph.sources, graph.targets])
        result.tables["OUTPUT"] = link_table(features, places, ends, graph.weights)
    return result
