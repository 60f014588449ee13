from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.streets.networkoptions import JoiningOptions, NetworkOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool


class StreetGraph(Tool):
    """Turns street lines into junctions, and the segments between them.

    The street tools build the same network for themselves, so use this one to check how your lines are understood.
    It doesn't matter how the lines are cut into features.

    Lines are joined where they share a vertex, and where one ends on another. Lines that cross with no vertex are
    taken for a bridge and the road beneath. A street that is drawn twice counts once, and lines that continue each
    other become one segment. Loops and parallel streets are kept.
    """

    key, title, section = "streetgraph", "Build street graph", "Graphs"
    job = "jobs.streetgraph:street_graph"
    records = (NetworkOptions, JoiningOptions)
    figures = {"JUNCTION_COUNT": "Junctions", "SEGMENT_COUNT": "Segments"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.streets()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("JUNCTIONS", "Junctions", "With node_id, and the streets that meet there.", declare.POINTS)
        yield declare.sink("SEGMENTS", "Segments", "With the node_id of each end, and length_m.", declare.LINES)

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        options, joining = request.options(NetworkOptions), request.options(JoiningOptions)
        return {"features": reader.streets(), "options": options, "joining": joining}
