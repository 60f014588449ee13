from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import GraphOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import GRAPH_FIGURES, Tool


class BuildGraph(Tool):
    """Draws the links between neighbouring features.

    Each line runs from a source to a target whose values it takes in, so two areas that neighbour each other have
    two lines. The other tools build the same graph for themselves: use this one to look at it, or to edit it and
    pass it to them as your own edges.
    """

    key, title, section = "buildgraph", "Build neighbour graph", "Graphs"
    job = "jobs.buildgraph:build_graph"
    records = (GraphOptions,)
    figures = GRAPH_FIGURES

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines.")
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "A line for each link. source and target are the id field's values, or else row numbers."
        yield declare.sink("OUTPUT", "Links", help, declare.LINES)

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        return {
            "features": reader.features(extended=()),
            "options": request.options(GraphOptions),
            "edges": reader.edges(),
            "wanted": request.wanted,
        }
