from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...algorithms.prediction.options import (
    GRAPH_NETWORKS,
    KNOWN_VALUE_METHODS,
    LINEAR_METHODS,
    PRIVACY_NOTE,
    PredictOptions,
)
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import GAP_FIGURES, Tool


class Predict(Tool):
    """Fills the gaps in a map. It predicts a number or a class from other fields and from the known values nearby.

    Choose the field to predict. Features that have a value in it are learnt from, and every feature gets a prediction.
    With no variables, the known values are interpolated. To predict somewhere else, such as on a grid, give that
    layer too.

    The output has the prediction, the ends of a 90% interval (lower and upper) or each class's probability, and a flag
    for features that are unlike any known one. The residual is the known value less a prediction that was made
    without it.

    The default method blends a regression, kriging, gradient boosting and a graph network, each by how well it
    predicts values that were hidden from it. The report shows each one's score, what each variable does, and where the
    errors are. CV_SCORE is the score to expect on your gaps, and REGION_SCORE is that in a region with no known values.

    Kriging, Boosting and Attention look at the 24 nearest known features, whatever the graph is; the graph gives the
    neighbours' means of the variables. GCN, GraphSAGE, GAT and GIN are trained on the whole graph at once, and GAT on
    at most about 24 sampled links for each feature.
    """

    key, title, section = "predict", "Predict", "Learning"
    job = "jobs.predict:predict"
    records = (PredictOptions, NumberOptions, NamingOptions)
    shown = ("PREDICT_ON",)
    advanced = ("GRAPH", "INCLUDE_SELF")
    order = ("TARGET", "FIELDS", "PREDICT_ON", "METHOD", "FIELD_PATTERN", "CATEGORIES", "QUANTITIES")
    figures = {
        "CV_SCORE": "R², or accuracy, to expect on the features that were to be predicted",
        "SCATTERED_SCORE": "That for scattered features, among known ones",
        "REGION_SCORE": "That for a region with no known values",
        "OLS_SCORE": "The CV_SCORE of OLS",
        "SLX_SCORE": "The CV_SCORE of SLX, with a ridge penalty unless the method is OLS or SLX",
        "BASELINE_SCORE": "The accuracy of always answering with the commonest class",
        "BALANCED_ACCURACY": "The mean of the classes' own accuracies",
        "FIT_SCORE": "R², or accuracy, of the predictions for the known features",
        "MORAN_I": "Moran's I of the residuals",
        "UNFAMILIAR": "Features to be predicted that are unlike any known one",
    } | GAP_FIGURES
    words = {"PREDICTED_FIELD": "The field that holds the predictions"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Input layer", "Polygons, points or lines, some of which have a known value.")
        yield declare.field(
            "TARGET", "Field to predict", "Numbers or classes, with NULL where unknown.", optional=False
        )
        yield from declare.variables("The fields to predict from: numbers, dates or categories. There may be none.")
        help = (
            "Another layer with the same variables, such as a grid. The output is then this layer, and not the input."
        )
        yield declare.layer("PREDICT_ON", "Layer to predict on", help, optional=True)
        yield from declare.edges()

    def outputs(self) -> Iterator[declare.Parameter]:
        help = "The layer with predicted and unfamiliar, and either residual, lower and upper or the probabilities."
        yield declare.sink("OUTPUT", "Predicted", help)
        help = "A row for the method and for each of its rivals, with their cross-validated scores."
        yield declare.sink("SCORES", "Scores", help, declare.TABLE, by_default=False)
        help = "For OLS and SLX, a row for each term of the regression."
        yield declare.sink("COEFFICIENTS", "Coefficients", help, declare.TABLE, by_default=False)
        yield declare.model_output(
            "To predict on another layer with 'Apply a model'. With Auto, Kriging, Boosting or Attention, the file "
            "holds the target, the variables and the location of every known feature."
        )
        yield declare.report()

    def imports(self, values: Mapping[str, Any]) -> list[str]:
        modules = {"Auto": ["attention", "boosting"], "Attention": ["attention"], "Boosting": ["boosting"]}
        modules |= dict.fromkeys(GRAPH_NETWORKS, ["networks"])
        return [f".prediction.{module}" for module in modules.get(values["METHOD"], [])]

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        target, method = str(request.field("TARGET")), request.values["METHOD"]
        if "COEFFICIENTS" in request.wanted and method not in LINEAR_METHODS:
            request.monitor.warn("Only OLS and SLX have coefficients, so COEFFICIENTS isn't written.")
        if "SCORES" in request.wanted and not request.values["FOLDS"]:
            request.monitor.warn("FOLDS is 0, so SCORES isn't written.")
        if "MODEL" in request.wanted and method in KNOWN_VALUE_METHODS:
            request.monitor.warn(PRIVACY_NOTE)
        fields = [name for name in request.variables(required=False) if name != target]
        other = next(iter(request.sources["PREDICT_ON"]), None)
        return {
            "predict_on": other and reader.as_stored([other.field(name) for name in fields], other),
            "features": reader.as_stored([*fields, target], extended=() if other else ("OUTPUT",)),
            "target": target,
            "options": request.options(PredictOptions),
            "edges": reader.edges(),
            "codes": request.options(NumberOptions),
        }
