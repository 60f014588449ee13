from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.learning.options import Learning
from ...algorithms.runtime.feedback import InputError
from ...algorithms.streets.networkoptions import JoiningOptions
from ...algorithms.streets.options import EmbedOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import CLASS_FIELD, GAP_FIGURES, GRAPH_FIGURES, SCORE_FIGURES, Tool


class ApplyModel(Tool):
    """Applies a saved model to another year or region, and writes the same fields as the tool that made the model.

    Fields are matched by name and scaled as they were in training, and the model builds the kind of graph that it was
    trained on. On its own training layer, it gives the same results again. A layer is refused if its values are plainly
    in other units, or if it has points where the model needs polygons.

    An area's result depends on its neighbours, so it can change when they are left out. The results count the areas
    whose neighbours differ from those in training, and the values that lie outside the range that the model has seen.

    For a street model, the options under Advanced say how this layer's lines are joined, as in 'Embed streets'.
    """

    key, title, section = "applymodel", "Apply a model", "Learning"
    job = "learning.modelfile:outline"
    records = (JoiningOptions, Learning, NumberOptions, NamingOptions)
    figures = {
        "UNFAMILIAR": "Features unlike any that a prediction model was trained on",
        "OUT_OF_RANGE": "Values outside the training range",
        "NEW_NEIGHBOURS": "Areas with other neighbours than in training",
        "ISLANDS": GRAPH_FIGURES["ISLANDS"],
        "MISFITS": "Misfit areas",
        **SCORE_FIGURES,
        **GAP_FIGURES,
    }
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "With the fields that the model was trained on, or streets.")
        help = "From 'Classify areas', 'Compare methods and designs', 'Predict' or 'Train a street model'."
        yield declare.file("MODEL", "Model", help, declare.MODEL_FILES)
        help = "Values that are many times larger or smaller than in training are refused. Tick this if they are right."
        yield declare.flag("SAME_UNITS", "The units are the same as in training", help)
        yield from declare.edges()
        yield declare.field("LEVEL_FIELD", "Level field, for streets", declare.LEVEL_HELP)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "With the model's results", "The input, with the new fields.")

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        path = request.values["MODEL"]
        model = engine.run(self.job, {"path": path})
        fields = reader.model_fields(model["fields"])
        if model["kind"] == "streets":
            if request.sources["EDGES"]:
                raise InputError("A street model finds its links along the streets. Leave EDGES blank.")
            features = reader.streets(numbers=fields, keep=True)
            streets = {"features": features, "options": request.options(EmbedOptions), "compact": True}
            return engine.run("jobs.embedstreets:embed_streets", streets | {"model": path, "wanted": ["OUTPUT"]})
        if request.values["LEVEL_FIELD"] or request.options(JoiningOptions) != JoiningOptions():
            raise InputError(
                "LEVEL_FIELD, JOIN_CROSSINGS and TOLERANCE are for street models. This model keeps its own settings "
                "for the graph, so leave them as they were."
            )
        shared = {"model": path, "edges": reader.edges(), "same_units": request.values["SAME_UNITS"]}
        if model["kind"] == "prediction":
            features = reader.as_stored([*fields, *request.source.present([model["target"]]).values()])
            shared |= {"features": features, "codes": request.options(NumberOptions)}
            return engine.run("jobs.predict:apply_prediction", shared)
        shared |= {"features": reader.features(fields), "device": request.values["DEVICE"]}
        return engine.run("jobs.applymodel:apply_classifier", shared)
