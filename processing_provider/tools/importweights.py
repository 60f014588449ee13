from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.graphs.options import ID
from .. import parameters as declare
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

    def arguments(self, request: Request) -> dict[str, Any]:
        path = request.values["FILE"]
        if not request.sources["INPUT"]:
            return {"path": path}
        named = request.field("ID_FIELD") or request.ask("graphs.formats:id_field_of", {"path": path})
        return {
            "path": path,
            "features": request.read(text={ID: request.source.field(named)} if named else {}, extended=()),
        }
