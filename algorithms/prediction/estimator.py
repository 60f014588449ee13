"""The estimator behind `predict`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..graphs.options import Edges
from ..learning.estimator import Estimator
from ..runtime.feedback import InputError, log
from ..tables.arrays import as_features, layer
from ..tables.data import Columns, Features
from ..tables.fieldlists import match, require
from ..tables.numerals import NumberOptions
from .explanation import Explanation, explain
from .fields import names_in
from .model import Applied, PredictionModel
from .options import KNOWN_VALUE_METHODS, PRIVACY_NOTE, PredictOptions
from .training import train


def _layer(data: Any, fields: Sequence[str] | None) -> Features:
    """A frame as a layer. Only the `fields` that are wanted are checked as numbers, and classes stay classes."""
    if fields is None or not hasattr(data, "select_dtypes"):
        return as_features(data)
    numeric = [str(name) for name in data.select_dtypes(["number", "bool"])]
    return as_features(data, [found for name in fields if (found := match(name, numeric))])


def _filled(column: np.ndarray) -> np.ndarray:
    return np.ma.filled(column, "" if column.dtype.kind == "U" else np.nan)


class SpatialPredictor(Estimator):
    """Predicts a number or a class from a feature's variables, its location and the known values around it.

    Features with no target are the gaps, which are predicted and not learnt from. With the default method, a known
    feature is predicted as though its own target, and any at the same address, were unknown.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    predictions_ : dict of numpy.ma.MaskedArray
        The tool's new fields for the fitted layer, in its own order: ``predicted``, ``residual`` (out of fold),
        ``lower``, ``upper`` and ``unfamiliar``; or for classes, ``probability`` and ``prob_<class>``.
    figures_ : dict
        The tool's numeric results. ``CV_SCORE`` is the R², or accuracy, to expect on the features to be predicted, and
        ``REGION_SCORE`` is that in a region with no known values.
    scores_ : dict of numpy.ndarray or None
        A table of the chosen method and its rivals, with each one's scores and, for Auto, its weight in the blend. It
        is None if `folds` is 0.
    coefficients_ : dict of numpy.ndarray or None
        For OLS and SLX, a table of the terms, with their estimates for z-scored variables.
    classes_ : list of str
        The target's classes, or an empty list if it is a number.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import geopandas, numpy as np
    >>> random = np.random.default_rng(0)
    >>> x, y, rooms = random.uniform(0, 1000, 200), random.uniform(0, 1000, 200), random.integers(1, 7, 200)
    >>> rent = 400 + 80 * rooms + 200 * np.sin(x / 150) + random.normal(0, 20, 200)
    >>> points = geopandas.points_from_xy(x, y, crs=3857)
    >>> homes = geopandas.GeoDataFrame({"rooms": rooms, "rent": rent}, geometry=points)
    >>> homes.loc[:49, "rent"] = np.nan
    >>> predictor = sg.SpatialPredictor(method="Kriging").fit(homes, "rent")
    >>> predictor.figures_["CV_SCORE"] > 0.95 > predictor.figures_["OLS_SCORE"]
    True
    >>> bool(np.abs(predictor.predict(homes) - rent)[:50].mean() < 30)
    True
    """

    options_type = PredictOptions

    def fit(
        self,
        data: Any,
        target: Any,
        *,
        fields: Sequence[str] | None = None,
        edges: Edges | None = None,
        predict_on: Any = None,
        codes: NumberOptions = NumberOptions(),
    ) -> SpatialPredictor:
        """Learn from the features that have a target, and cross-validate.

        Parameters
        ----------
        data : geopandas.GeoDataFrame or layer
            Points, polygons or lines.
        target : str or array-like
            The field to predict, or its values. They are NaN, None or empty where it is unknown.
        fields : sequence of str, optional
            The variables. By default they are all the other fields: numbers as quantities, and text as categories.
            With none, the known values are interpolated.
        edges : Edges, optional
            Your own links, in place of a graph built from the geometries.
        predict_on : geopandas.GeoDataFrame or layer, optional
            The features to be predicted, if they aren't the gaps in `data`. The score is then the one to expect there.
        codes : NumberOptions, optional
            How to read numbers from text, and the codes for no data.

        Returns
        -------
        SpatialPredictor
            The estimator itself.

        Raises
        ------
        InputError
            If too few features have a target, or some variables give it away.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(5)]
        >>> areas = sg.layer(squares, numbers={"x": [1, 2, 3, 4, 5], "y": [2, float("nan"), 6, 8, 10]})
        >>> sg.SpatialPredictor(method="OLS").fit(areas, "y").predictions_["predicted"].round(6).tolist()
        [2.0, 4.0, 6.0, 8.0, 10.0]
        """
        if isinstance(target, str):
            features = _layer(data, None if fields is None else [*fields, target])
            name = require(target, names_in(features), features.name)
        else:
            name = str(getattr(target, "name", None) or "target")
            features = _with_field(_layer(data, fields), name, np.asarray(target))
        have = names_in(features)
        chosen = [
            field
            for field in dict.fromkeys(
                require(each, have, features.name) for each in (have if fields is None else fields)
            )
            if field != name
        ]
        other = None if predict_on is None else _layer(predict_on, chosen)
        self.trained_ = train(features, name, chosen, self.options(), edges, codes, other)
        self.model_, self.classes_ = self.trained_.model, self.trained_.model.target.classes
        self.predictions_, self.figures_ = self.trained_.columns, self.trained_.figures
        self.scores_ = self.trained_.assessment.table if self.trained_.assessment else None
        self.coefficients_ = self.trained_.coefficients
        return self

    def _features(self, data: Any) -> Features:
        check_is_fitted(self)
        return _layer(data, [*self.model_.variables.columns(), self.model_.target.name])

    def apply(
        self, data: Any, *, edges: Edges | None = None, codes: NumberOptions = NumberOptions(), same_units: bool = False
    ) -> Applied:
        """Everything that the tool `applymodel` gives for a layer.

        Parameters
        ----------
        data : geopandas.GeoDataFrame or layer
            Features with the model's variables. Any targets that they have serve only for the residuals.
        edges : Edges, optional
            These features' own links, if the model was trained on such links.
        codes : NumberOptions, optional
            How to read numbers from text, and the codes for no data.
        same_units : bool, default False
            Values that are many times larger or smaller than in training are refused, unless this is True.

        Returns
        -------
        Applied
            Its `columns` are like `predictions_`, and its `figures` count what differs from training.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(4)]
        >>> areas = sg.layer(squares, numbers={"x": [1, 2, 3, 4]})
        >>> predictor = sg.SpatialPredictor(method="OLS").fit(areas, [2, 4, 6, 8])
        >>> predictor.apply(sg.layer(squares, numbers={"x": [1, 2, 3, 9]})).columns["unfamiliar"].tolist()
        [0, 0, 0, 1]
        """
        features = self._features(data)
        return self.model_.apply(features, edges, codes, same_units=same_units)

    def predict(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """Predict the target for each feature.

        Parameters
        ----------
        data, edges, same_units
            As for `apply`.

        Returns
        -------
        numpy.ndarray
            Numbers in the target's units, or names of classes. A feature that can't be predicted has NaN, or "".

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(4)]
        >>> areas = sg.layer(squares, numbers={"x": [1, 2, 3, 4]})
        >>> predictor = sg.SpatialPredictor(method="OLS").fit(areas, [2, 4, 6, 8])
        >>> predictor.predict(sg.layer(squares[:2], numbers={"x": [1.5, 2.5]})).round(6).tolist()
        [3.0, 5.0]
        """
        return _filled(self.apply(data, edges=edges, same_units=same_units).columns["predicted"])

    def _matrix(self, columns: Columns, names: Sequence[str], absent: str) -> np.ndarray:
        if not names or names[0] not in columns:
            raise InputError(absent)
        return np.column_stack([_filled(columns[name]) for name in names])

    def predict_proba(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """The calibrated probability of each class.

        Parameters
        ----------
        data, edges, same_units
            As for `apply`.

        Returns
        -------
        numpy.ndarray
            A row for each feature, and a column for each of `classes_`.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(8)], numbers={"x": range(8)})
        >>> predictor = sg.SpatialPredictor(method="OLS").fit(areas, ["rural"] * 4 + ["urban"] * 4)
        >>> predictor.classes_, predictor.predict_proba(areas)[[0, 7]].round().tolist()
        (['rural', 'urban'], [[1.0, 0.0], [0.0, 1.0]])
        """
        columns = self.apply(data, edges=edges, same_units=same_units).columns
        return self._matrix(columns, self.model_.probability_fields, "The target is a number, so it has no classes.")

    def predict_interval(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """The range that should hold each true value, `coverage` times in a hundred.

        Parameters
        ----------
        data, edges, same_units
            As for `apply`.

        Returns
        -------
        numpy.ndarray
            A row for each feature, with the lower and the upper end.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(6)], numbers={"x": range(6)})
        >>> lower, upper = sg.SpatialPredictor(method="OLS").fit(areas, [1, 4, 5, 8, 8, 11]).predict_interval(areas).T
        >>> bool((lower < upper).all())
        True
        """
        absent = "Intervals need a target that is a number, and a model that was cross-validated."
        return self._matrix(self.apply(data, edges=edges, same_units=same_units).columns, ["lower", "upper"], absent)

    def transform(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """Each feature as the model sees it, which can be clustered or mapped.

        Parameters
        ----------
        data, edges, same_units
            As for `apply`.

        Returns
        -------
        numpy.ndarray
            A row for each feature: the network's last hidden layer or, for a method with no network, the z-scored
            variables followed by their lags.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(3)], numbers={"x": [1, 2, 3]})
        >>> sg.SpatialPredictor(method="SLX", folds=0).fit(areas, [2, 4, 7]).transform(areas).tolist()
        [[-1.0, 0.0], [0.0, 0.0], [1.0, 0.0]]
        """
        features, model = self._features(data), self.model_
        prepared = model.variables.prepare_other(
            features, model.graph, edges, NumberOptions(), model.options, same_units
        )
        hidden = model.predictor.hidden(prepared)
        values = hidden if hidden.shape[1] else np.hstack([prepared.inputs.values, prepared.inputs.lags])
        matrix = np.full((len(features), values.shape[1]), np.nan)
        matrix[prepared.study.places.rows] = values
        return matrix

    def explain(self) -> Explanation:
        """Which variables the model relies on, their effects, and the part that location explains.

        Returns
        -------
        Explanation
            What the report shows, as `importance`, `effects` and `location`. It needs the training layer, so a
            loaded model can't give it.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import numpy as np, shapely
        >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 50))
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(50)], numbers={"a": a, "b": b})
        >>> list(sg.SpatialPredictor(method="OLS").fit(areas, 3 * b + noise).explain().importance)
        ['b', 'a']
        """
        check_is_fitted(self, "trained_", msg="Only a predictor that has just been fitted can be explained.")
        return explain(self.trained_)

    def to_bytes(self) -> bytes:
        """The fitted model, as the contents of a model file."""
        check_is_fitted(self)
        return self.model_.to_bytes()

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a file that `load` and the tool `applymodel` can read.

        With Auto, Kriging, Boosting or Attention, the file holds the known features' targets, variables and locations.

        Parameters
        ----------
        path : str or Path
            Where to write it, usually with the extension `.safetensors`.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import os, shapely, tempfile
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(4)], numbers={"x": [1, 2, 3, 4]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sg.SpatialPredictor(method="OLS").fit(areas, [2, 4, 6, 8]).save(f"{folder}/y.safetensors")
        ...     os.listdir(folder)
        ['y.safetensors']
        """
        super().save(path)
        if self.model_.options.method in KNOWN_VALUE_METHODS:
            log.warning(PRIVACY_NOTE)

    @classmethod
    def load(cls, path: str | Path) -> SpatialPredictor:
        """Read a model that `save` or the tool `predict` wrote. No code in the file is ever run.

        Parameters
        ----------
        path : str or Path
            The model file.

        Returns
        -------
        SpatialPredictor
            A fitted estimator, which can predict. It has no scores or predictions of its own.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely, tempfile
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(4)], numbers={"x": [1, 2, 3, 4]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sg.SpatialPredictor(method="OLS").fit(areas, [2, 4, 6, 8]).save(f"{folder}/y.safetensors")
        ...     sg.SpatialPredictor.load(f"{folder}/y.safetensors").predict(areas).round(6).tolist()
        [2.0, 4.0, 6.0, 8.0]
        """
        model = PredictionModel.load(path)
        predictor: SpatialPredictor = cls.from_options(model.options)
        predictor.model_, predictor.classes_ = model, model.target.classes
        return predictor


def _with_field(features: Features, name: str, values: np.ndarray) -> Features:
    if values.shape != (len(features),):
        raise InputError(f"The target has {values.size:,} values for {len(features):,} features.")
    kind = "numbers" if values.dtype.kind in "fiu" else "text"
    added = layer([None] * len(values), **{kind: {name: values}})  # type: ignore[arg-type]
    numbers = {key: column for key, column in features.numbers.items() if key != name}
    return dataclasses.replace(features, numbers=numbers | added.numbers, text=features.text | added.text)
