from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import GraphOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import GRAPH_FIGURES, Tool


class BuildGraph(Tool):
    """Draws the links between neighbouring features.

    A graph says which features are each other's neighbours: areas that touch, say, or each point's nearest eight.
    The other tools build the same graph for themselves, so you need this one only to look at the graph, or to edit
    it and give it to them as your own edges.

    Each line runs from a source to a target whose values the source takes in. Two areas that neighbour each other
    therefore have two lines. The results count the islands, which are features with no neighbour.
    """

    key, title, section = "buildgraph", "Build neighbour graph", "Graphs"
    job = "jobs.buildgraph:build_graph"
    records = (GraphOptions, NumberOptions)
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
