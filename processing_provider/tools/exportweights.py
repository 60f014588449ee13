from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import GraphOptions
from ...algorithms.runtime.options import Setting
from ...algorithms.streets.networkoptions import JoiningOptions, NetworkOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import GRAPH_FIGURES, Tool


class ExportWeights(Tool):
    """Saves a layer's neighbours in a file that other programs can read.

    The file's extension chooses the format. GAL lists each feature's neighbours and GWT also gives their weights;
    both are read by GeoDa, spdep and libpysal. GraphML is read by NetworkX. Choose an id field, so that the file
    still fits the layer after its rows have been sorted.

    A line layer saved as GraphML, with Neighbours left at Auto, becomes a street graph that OSMnx can load. It is
    the graph that 'Build street graph' makes, and takes the same settings, under Advanced.
    """

    key, title, section = "exportweights", "Export weights", "Graphs"
    job = "jobs.exportweights:export_weights"
    records = (GraphOptions, NetworkOptions, NumberOptions)
    shown = ("ID_FIELD",)
    advanced = ("STREETS",)
    figures = GRAPH_FIGURES

    def _settings(self) -> dict[str, tuple[Setting, Any]]:
        """Areas and streets each have a TOLERANCE, and here one parameter serves both."""
        settings = super()._settings() | JoiningOptions.settings()
        tolerance, blank = GraphOptions.settings()["TOLERANCE"]
        help = f"{tolerance.help} In a street graph it is the gap across which lines join, and blank is 0.05 m."
        return settings | {"TOLERANCE": (dataclasses.replace(tolerance, help=help), blank)}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines.")
        yield from declare.edges()
        yield declare.field("LEVEL_FIELD", "Level field", f"For a street graph. {declare.LEVEL_HELP}")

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
            given = {name: value for name, value in request.values.items() if value is not None}
            streets = {
                "features": reader.streets(),
                "options": request.options(NetworkOptions),
                "joining": JoiningOptions.from_flat(given),
            }
            return engine.run("jobs.exportweights:export_streets", streets)
        graph = {"features": reader.features(extended=()), "options": options, "edges": reader.edges()}
        return engine.run(self.job, graph | {"suffix": suffix, "id_field": request.field("ID_FIELD") or ""})
