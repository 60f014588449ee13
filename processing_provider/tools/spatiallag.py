from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import LagOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import Tool


class SpatialLag(Tool):
    """Gives each feature the mean, or another statistic, of its neighbours' values.

    This is called a spatial lag. It describes a feature's surroundings: the lag of rent is the typical rent next
    door. Choose the variables and which features count as neighbours. Each variable gets a new field, whose name
    starts with lag_.

    Neighbours with no value are left out, and a feature with no neighbour gets NULL.
    """

    key, title, section = "spatiallag", "Spatial lag", "Graphs"
    job = "jobs.spatiallag:spatial_lag"
    records = (LagOptions, NumberOptions, NamingOptions)
    figures = {"ISLANDS": "Features with no neighbour"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines.")
        yield from declare.variables("The fields to lag.")
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "With lags", "The input, with lag_ and the name of each variable.")

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features = reader.features(request.variables())
        return {"features": features, "options": request.options(LagOptions), "edges": reader.edges()}
