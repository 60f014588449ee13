from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.streets.options import EmbedOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import CLASS_FIELD, Tool


class EmbedStreets(Tool):
    """Maps street form: describes the streets around every junction in a few numbers, and sorts them into types.

    emb_01... describe the junction itself, and pool_01... its whole neighbourhood, from which its class comes. With
    one model, colours and classes mean the same in every city. near_edge is 1 where the neighbourhood is probably
    cut off by the edge of the data.
    """

    key, title, section = "embedstreets", "Embed streets", "Street form"
    job = "jobs.embedstreets:embed_streets"
    records = (EmbedOptions, NumberOptions, NamingOptions)
    figures = {"JUNCTION_COUNT": "Junctions", "EMBEDDED": "Junctions with an embedding"}
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.streets(measured=True)
        help = "From 'Train a street model'. Blank uses a bundled one, trained on ten cities."
        yield declare.file("MODEL", "Model (blank: a bundled one)", help, declare.MODEL_FILES, optional=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("JUNCTIONS", "Junctions", "With their embeddings and classes.", declare.POINTS)
        yield declare.sink(
            "OUTPUT", "Streets", "The input lines, with their junctions' values by length.", declare.LINES
        )
        yield declare.report()

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        fields = []
        if path := request.values["MODEL"]:
            outline = engine.run("learning.modelfile:outline", {"path": path, "kind": "streets"})
            fields = reader.model_fields(outline["fields"])
        arguments = {
            "features": reader.streets(numbers=fields, keep="OUTPUT" in request.wanted),
            "options": request.options(EmbedOptions),
            "model": request.values["MODEL"],
            "study_area": reader.study_area(),
            "wanted": request.wanted,
        }
        return engine.run(self.job, arguments, report="REPORT" in request.wanted)
