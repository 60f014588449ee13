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

    They are OSMnx's basic statistics for each junction's ego-graph, with its share of dead ends and its
    orientation entropy; and closeness and betweenness, both within the ego-graph and across the city.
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
