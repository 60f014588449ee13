from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import ID
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool


class ImportWeights(Tool):
    """Reads neighbours from a GAL, GWT or GraphML file, as GeoDa, spdep, libpysal, NetworkX and OSMnx write them.

    The result can be given to any tool as your own edges. With the layer that the file describes, the links are
    drawn as lines. Without it they make a table, unless the file has coordinates, as OSMnx's street graphs do.
    """

    key, title, section = "importweights", "Import weights", "Graphs"
    job = "jobs.importweights:import_weights"
    figures = {"LINKS": "Links", "REGIONS": "Regions", "ISLANDS": "Regions with no neighbour"}
    shown = ("INPUT", "ID_FIELD")

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.file("FILE", "Weights file", "A .gal, .gwt or .graphml file.", declare.WEIGHTS_FILES)
        yield declare.layer("INPUT", "Layer that it describes", "To draw the links on.", optional=True)
        yield declare.field("ID_FIELD", "Id field", "Blank uses the field that the file names, or else row numbers.")

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Links", "With source, target and weight.", declare.TABLE)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        path, features = request.values["FILE"], None
        if request.sources["INPUT"]:
            named = request.field("ID_FIELD") or engine.run("graphs.formats:id_field_of", {"path": path})
            features = reader.features(text={ID: request.source.field(named)} if named else {}, extended=())
        return engine.run(self.job, {"path": path, "features": features})
