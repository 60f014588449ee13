from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import ID
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import Tool

FILES = "Weights files (*.gal *.gwt *.kwt *.graphml *.GAL *.GWT *.KWT);;All files (*.*)"


class ImportWeights(Tool):
    """Reads the neighbours in a weights file from GeoDa, spdep, libpysal, NetworkX or OSMnx.

    The file may be GAL, GWT, KWT or GraphML. The result has a row for each link, with its source, target and weight,
    and can be given to any tool as your own edges. Links with a weight of 0, and a kernel's weights of areas on
    themselves, are kept.

    If you choose the layer that the file describes, the links are drawn as lines between its features. Without it
    they make a table, unless the file has coordinates, as OSMnx's street graphs do.
    """

    key, title, section = "importweights", "Import weights", "Graphs"
    job = "jobs.importweights:import_weights"
    figures = {"LINKS": "Links", "REGIONS": "Regions", "ISLANDS": "Regions with no neighbour"}
    shown = ("INPUT", "ID_FIELD")

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.file("FILE", "Weights file", "A .gal, .gwt, .kwt or .graphml file.", FILES)
        yield declare.layer(
            "INPUT", "Layer that it describes", "The links are drawn between its features.", optional=True
        )
        help = "The field that holds the file's ids. Blank uses the field that the file names, or else row numbers."
        yield declare.field("ID_FIELD", "Id field", help)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Links", "With source, target and weight.", declare.TABLE)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        path, features = request.values["FILE"], None
        if request.sources["INPUT"]:
            named = request.field("ID_FIELD") or engine.run("graphs.formats:id_field_of", {"path": path})
            features = reader.features(text={ID: request.source.field(named)} if named else {}, extended=())
        return engine.run(self.job, {"path": path, "features": features})
