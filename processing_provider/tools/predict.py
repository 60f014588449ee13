from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.prediction.options import LINEAR_METHODS, PredictOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import GAP_FIGURES, Tool


class Predict(Tool):
    """Predicts a number or a class from other fields and from the neighbours, and fills the gaps in a map.

    Features with no target are predicted too. The score comes from cross-validation by spatial blocks, and the
    report sets it beside those of OLS and SLX on the same blocks, so that you can see whether a network is worth it.
    """

    key, title, section = "predict", "Predict", "Learning"
    job = "jobs.predict:predict"
    records = (PredictOptions, NumberOptions, NamingOptions)
    advanced = ("INCLUDE_SELF",)
    figures = {
        "CV_SCORE": "Cross-validated R², or accuracy",
        "OLS_SCORE": "That of OLS on the same folds",
        "SLX_SCORE": "That of SLX on the same folds",
        "FIT_SCORE": "R², or accuracy, on the training data",
        "MORAN_I": "Moran's I of the residuals",
    } | GAP_FIGURES
    words = {"PREDICTED_FIELD": "The field that holds the predictions"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines.")
        yield declare.field("TARGET", "Field to predict", "Numbers or classes; NULL where unknown.", optional=False)
        yield from declare.variables("The fields to predict from. The target is never among them.")
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink(
            "OUTPUT", "Predicted", "The input, with predicted, and residual or each class's probability."
        )
        yield declare.sink(
            "COEFFICIENTS", "Coefficients", "For OLS and SLX: a row for each term.", declare.TABLE, by_default=False
        )
        yield declare.model_output("To predict on another layer with 'Apply a model'.")
        yield declare.report()

    def imports(self, request: Request) -> list[str]:
        return [] if request.values["METHOD"] in LINEAR_METHODS else [".prediction.networks"]

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        target = str(request.field("TARGET"))
        if "COEFFICIENTS" in request.wanted and request.values["METHOD"] not in LINEAR_METHODS:
            request.monitor.warn("Only OLS and SLX have coefficients, so COEFFICIENTS isn't written.")
        return {
            "features": reader.with_target([name for name in request.variables() if name != target], target),
            "target": target,
            "options": request.options(PredictOptions),
            "edges": reader.edges(),
            "codes": request.options(NumberOptions),
        }
