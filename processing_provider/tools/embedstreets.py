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
    """Maps street form: sorts every street and junction into a kind of urban fabric, such as a grid or an old town.

    A graph neural network describes the surroundings of each place in a few numbers, called its embedding. The fields
    pool_01... describe the whole neighbourhood, and emb_01... the spot itself. Places with similar embeddings share a
    class. With one model, a class and its colour mean the same in every city.

    The default model, Tissue, needs only street centre lines. It writes class and class_name, a finer class_2, and a
    certainty from 0 to 1. The field unfamiliar is 1 where a place is unlike any that the model learnt from, and
    near_edge is 1 where the edge of the data probably cuts off the neighbourhood. The names are model-labelled: they
    describe form, and no planner has checked them.

    If you add buildings or places, a Tissue model is trained on your city in the same run, and each building gets the
    class of its place. Those classes hold for this city alone.

    The models Paper and Geometric follow De Sabbata et al. (2023), with departures. They were trained on a short
    schedule, on ten other cities. They ignore one-way streets, and Paper's first layer ignores lengths.
    """

    key, title, section = "embedstreets", "Embed streets", "Street form"
    job = "jobs.embedstreets:embed_streets"
    records = (EmbedOptions, NumberOptions, NamingOptions)
    shown = ("BUILDINGS",)
    advanced = ("METRICS",)
    order = ("BUNDLED", "MODEL", "CLASSES", "BUILDINGS", "HEIGHT_FIELD", "PLACES", "CATEGORY_FIELD", "STUDY_AREA")
    figures = {
        "JUNCTION_COUNT": "Junctions",
        "EMBEDDED": "Junctions with an embedding",
        "UNFAMILIAR": "Junctions in places unlike any that the model learnt from",
    }
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.streets(measured=True)
        help = "A file from 'Train a street model'. Leave it blank to use a bundled model."
        yield declare.file("MODEL", "Model (blank: a bundled one)", help, declare.MODEL_FILES, optional=True)
        help = "Building footprints. Ground that the layer doesn't cover is taken as unknown, and not as empty."
        yield declare.layer("BUILDINGS", "Buildings", help, declare.POLYGONS, optional=True)
        help = "Each building's height, in metres or storeys. It may be blank for some."
        yield declare.field("HEIGHT_FIELD", "Height of the buildings", help, of="BUILDINGS")
        help = "Points of interest, such as shops and schools."
        yield declare.layer("PLACES", "Places", help, optional=True)
        help = "What each place is. The twelve commonest categories are counted separately."
        yield declare.field("CATEGORY_FIELD", "Category of the places", help, of="PLACES")

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("JUNCTIONS", "Junctions", "With their embeddings and classes.", declare.POINTS)
        help = "The input lines, each with its mean embedding and the class along most of it."
        yield declare.sink("OUTPUT", "Streets", help, declare.LINES)
        help = "The footprints, each with the class of its place. It is made only if buildings are given."
        yield declare.sink("BUILDINGS_OUTPUT", "Classed buildings", help, declare.POLYGONS)
        yield declare.report()

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        fields, report = [], "REPORT" in request.wanted
        if path := request.values["MODEL"]:
            outline = engine.run("learning.modelfile:outline", {"path": path, "kind": "streets"})
            fields = reader.model_fields(outline["fields"])
        arguments = {
            "features": reader.streets(numbers=fields, keep="OUTPUT" in request.wanted, named=report),
            "options": request.options(EmbedOptions),
            "model": request.values["MODEL"],
            "study_area": reader.study_area(),
            "buildings": next(iter(reader.buildings()), None),
            "places": next(iter(reader.places()), None),
            "wanted": request.wanted,
            "compact": True,
        }
        return engine.run(self.job, arguments, report=report)
