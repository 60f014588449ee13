from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.streets.networkoptions import MetricsOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool


class StreetMetrics(Tool):
    """Gives every junction the classic measures of the streets around it.

    A junction's ego-graph is the part of the network that lies within a radius of it, along the streets. The tool
    counts the junctions and segments there, and measures their length, how much they wind (circuity), the share of
    dead ends, and how varied their directions are (orientation entropy). The definitions are those of OSMnx.

    It also gives two measures of centrality, within the ego-graph and across the city. Closeness is high where the
    other junctions are near. Betweenness is high where many shortest paths pass through.

    List further radii to measure several scales in one run. The field near_edge marks the junctions whose ego-graph
    is probably cut off by the edge of the data.
    """

    key, title, section = "streetmetrics", "Street metrics", "Street form"
    job = "jobs.streetmetrics:street_metrics"
    records = (MetricsOptions,)
    shown = ("RADIUS", "CENTRALITY")
    figures = {"JUNCTION_COUNT": "Junctions", "NEAR_EDGE": "Junctions probably cut off by the data's edge"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.streets(measured=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("JUNCTIONS", "Junctions", "With a field for each measure.", declare.POINTS)

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        options = request.options(MetricsOptions)
        return {"features": reader.streets(), "options": options, "study_area": reader.study_area()}
