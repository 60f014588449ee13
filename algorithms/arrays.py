"""The way in from Python: Shapely geometries and arrays, with no QGIS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyproj
import shapely

from .data import Features, Shapes
from .feedback import InputError
from .graphs.build import build, in_row_order
from .graphs.graph import Graph
from .graphs.options import ID, Edges, GraphOptions
from .graphs.places import Places, shapes_of


def layer(
    geometries: Sequence[Any],
    crs: Any = None,
    *,
    numbers: Mapping[str, Any] | np.ndarray | None = None,
    text: Mapping[str, Any] | None = None,
    name: str = "layer",
) -> Features:
    """A layer for a job. `crs` is anything that pyproj reads.

    `numbers` and `text` map names to columns, as a DataFrame does. A matrix's columns are called v1, v2...
    """
    if isinstance(numbers, np.ndarray):
        numbers = {f"v{index}": column for index, column in enumerate(numbers.reshape(len(numbers), -1).T, 1)}
    features = Features(
        name,
        shapes_of(shapely.force_2d(np.asarray(geometries, dtype=object))),
        "" if crs is None else pyproj.CRS(crs).to_wkt(),
        {str(key): np.asarray(column, float) for key, column in ({} if numbers is None else numbers).items()},
        {
            str(key): ["" if value is None or str(value) in ("nan", "<NA>") else str(value) for value in column]
            for key, column in ({} if text is None else text).items()
        },
    )
    columns: dict[str, Any] = {**features.numbers, **features.text}
    for key, column in columns.items():
        if len(column) != len(features):
            raise InputError(f"'{key}' has {len(column):,} values for {len(features):,} geometries.")
    return features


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
