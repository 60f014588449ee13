from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import GraphOptions
from ...algorithms.streets.networkoptions import NetworkOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import GRAPH_FIGURES, Tool


class ExportWeights(Tool):
    """Saves a layer's neighbours as GAL or GWT, for GeoDa, spdep and libpysal, or as GraphML, for NetworkX.

    The file's extension chooses the format. A line layer saved as GraphML, with Neighbours left at Auto, becomes a
    street graph that OSMnx can load.
    """

    key, title, section = "exportweights", "Export weights", "Graphs"
    job = "jobs.exportweights:export_weights"
    records = (GraphOptions, NetworkOptions)
    shown = ("ID_FIELD",)
    advanced = ("STREETS",)
    figures = GRAPH_FIGURES

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines.")
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "A .gal, .gwt or .graphml file. With no id field, its ids are row numbers from 1."
        yield declare.file_output("OUTPUT", "Weights file", help, declare.WEIGHTS_FILES, optional=False)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        suffix, options = request.destinations[0].suffix, request.options(GraphOptions)
        if (
            suffix == ".graphml"
            and request.source.has_lines
            and options.graph == "Auto"
            and not request.sources["EDGES"]
        ):
            streets = {"features": reader.streets(), "options": request.options(NetworkOptions)}
            return engine.run("jobs.exportweights:export_streets", streets)
        graph = {"features": reader.features(extended=()), "options": options, "edges": reader.edges()}
        return engine.run(self.job, graph | {"suffix": suffix, "id_field": request.field("ID_FIELD") or ""})
