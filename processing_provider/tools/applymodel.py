from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.learning.options import Learning
from ...algorithms.streets.options import EmbedOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.session import Engine
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import CLASS_FIELD, GAP_FIGURES, SCORE_FIGURES, Tool


class ApplyModel(Tool):
    """Applies a saved model to another year or region, and writes the fields that the tool which made it writes.

    Fields are matched by name, and scaled as they were in training. Values outside the range that the model has
    seen are counted. On its own training layer, a model gives the same results again.
    """

    key, title, section = "applymodel", "Apply a model", "Learning"
    job = "learning.modelfile:outline"
    records = (Learning, NumberOptions, NamingOptions)
    figures = {"OUT_OF_RANGE": "Values outside the training range"} | SCORE_FIGURES | GAP_FIGURES
    words = CLASS_FIELD

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "With the fields that the model was trained on, or streets.")
        help = "From 'Classify areas', 'Compare methods and designs', 'Predict' or 'Train a street model'."
        yield declare.file("MODEL", "Model", help, declare.MODEL_FILES)
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "With the model's results", "The input, with the new fields.")

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Any:
        path = request.values["MODEL"]
        model = engine.run(self.job, {"path": path})
        fields = reader.model_fields(model["fields"])
        if model["kind"] == "streets":
            features = reader.streets(numbers=fields, keep=True)
            streets = {"features": features, "options": request.options(EmbedOptions)}
            return engine.run("jobs.embedstreets:embed_streets", streets | {"model": path, "wanted": ["OUTPUT"]})
        target = request.source.present([model["target"]]).get(model["target"])
        features = reader.with_target(fields, target)
        shared = {"features": features, "model": path, "edges": reader.edges()}
        if model["kind"] == "prediction":
            return engine.run("jobs.predict:apply_prediction", shared | {"codes": request.options(NumberOptions)})
        return engine.run("jobs.applymodel:apply_classifier", shared | {"device": request.values["DEVICE"]})
