"""The job of `predict`, and that of `applymodel` for its models."""

from __future__ import annotations

from importlib import import_module

import numpy as np

from ..graphs.options import Edges
from ..prediction.estimator import SpatialPredictor
from ..prediction.model import PredictionModel
from ..prediction.options import PredictOptions
from ..runtime.threads import while_importing
from ..tables.data import Categories, Columns, Features, Grades, Result, Table
from ..tables.numerals import NumberOptions
from ..tables.palettes import SEQUENTIAL, class_colours


def _output(model: PredictionModel, columns: Columns, source: str = "INPUT") -> Table:
    style: Categories | Grades
    classes = model.target.classes
    if classes:
        style = Categories("predicted", classes, classes, class_colours(len(classes)))
    else:
        breaks = np.quantile(np.ma.compressed(columns["predicted"]), [0.2, 0.4, 0.6, 0.8])
        style = Grades(["predicted"], [breaks.tolist()], list(SEQUENTIAL))
    aliases = {name: f"Probability of {label}" for name, label in zip(model.probability_fields, classes)}
    return Table(columns, extends=True, style=style, aliases=aliases, source=source)


def predict(
    features: Features,
    target: str,
    options: PredictOptions = PredictOptions(),
    *,
    edges: Edges | None = None,
    codes: NumberOptions = NumberOptions(),
    predict_on: Features | None = None,
) -> Result:
    """Predict a field from a layer's other fields and from the known values nearby, as the tool `predict` does.

    `SpatialPredictor` does the work, and is the handier way in from Python.

    Parameters
    ----------
    features : Features
        From `layer`. Its other numbers are the quantities to predict from, and its other text the categories.
    target : str
        The field to predict, of numbers or of text. Features that lack it are predicted, and not learnt from.
    options : PredictOptions, optional
        The method and its settings.
    edges : Edges, optional
        Your own links, in place of a graph built from the geometries.
    codes : NumberOptions, optional
        How to read numbers from text, and the codes for no data.
    predict_on : Features, optional
        A second layer with the same variables, such as a grid. ``OUTPUT`` then holds its predictions.

    Returns
    -------
    Result
        The tables ``OUTPUT``, ``SCORES`` and, for OLS and SLX, ``COEFFICIENTS``; the file ``MODEL``; the report; and
        figures such as ``CV_SCORE``, the R² or accuracy to expect on the features that were to be predicted.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(5)]
    >>> areas = sg.layer(squares, numbers={"x": [1, 2, 3, 4, 5], "y": [2, float("nan"), 6, 8, 10]})
    >>> result = sg.predict(areas, "y", sg.PredictOptions.of(method="OLS"))
    >>> result.tables["OUTPUT"].columns["predicted"].round(6).tolist()
    [2.0, 4.0, 6.0, 8.0, 10.0]
    """
    predictor = SpatialPredictor.from_options(options).fit(
        features, target, edges=edges, predict_on=predict_on, codes=codes
    )
    elsewhere = predictor.trained_.elsewhere
    output = _output(predictor.model_, elsewhere or predictor.predictions_, "PREDICT_ON" if elsewhere else "INPUT")
    tables = {"SCORES": predictor.scores_, "COEFFICIENTS": predictor.coefficients_}

    def report() -> bytes:
        explanation = while_importing(lambda: import_module("..reports.charts", __package__), predictor.explain)
        from ..reports.prediction import prediction_report

        return prediction_report(predictor.trained_, explanation)

    return Result(
        {"OUTPUT": output} | {name: Table(columns) for name, columns in tables.items() if columns},
        {"MODEL": predictor.to_bytes()},
        predictor.figures_ | {"PREDICTED_FIELD": "predicted"},
        report,
    )


def apply_prediction(
    features: Features,
    model: str,
    *,
    edges: Edges | None = None,
    codes: NumberOptions = NumberOptions(),
    same_units: bool = False,
) -> Result:
    """Predict with a saved model, as the tool `applymodel` does.

    Parameters
    ----------
    features : Features
        From `layer`, with the model's variables. Residuals need it to have the target too.
    model : str
        The path of the model file.
    edges : Edges, optional
        These features' own links, if the model was trained on such links.
    codes : NumberOptions, optional
        How to read numbers from text, and the codes for no data.
    same_units : bool, default False
        Values that are many times larger or smaller than in training are refused, unless this is True.

    Returns
    -------
    Result
        The table ``OUTPUT``. Among the figures, ``OUT_OF_RANGE`` counts the values outside the range of training, and
        ``UNFAMILIAR`` the features unlike any that were trained on.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely, tempfile
    >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(4)], numbers={"x": [1, 2, 3, 4]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.SpatialPredictor(method="OLS").fit(areas, [2, 4, 6, 8]).save(path := f"{folder}/y.safetensors")
    ...     result = sg.apply_prediction(areas, path)
    >>> result.tables["OUTPUT"].columns["predicted"].round(6).tolist()
    [2.0, 4.0, 6.0, 8.0]
    """
    predictor = SpatialPredictor.load(model)
    applied = predictor.apply(features, edges=edges, codes=codes, same_units=same_units)
    return Result({"OUTPUT": _output(predictor.model_, applied.columns)}, figures=applied.figures)
