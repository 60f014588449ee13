"""The estimator that makes a geodemographic classification."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..graphs.options import Edges
from ..learning.description import profiles_table
from ..learning.estimator import Estimator
from ..tables.arrays import as_features
from ..tables.data import Columns
from .classification import Classification, apply_model
from .fitting import fit_model
from .model import ClassificationModel
from .options import ClassifyOptions
from .rivals import sed_gap


class AreaClassifier(Estimator):
    """Sorts areas into classes that are alike in their variables and that form patches on the map.

    The variables are scaled, a graph links each area to its neighbours, and the `method` embeds each area with its
    surroundings. Refinement then finds the classes that fit best at the `cohesion` wanted. This is the estimator
    behind the tool `classify`, and its settings are that tool's parameters in lower case.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    labels_ : ndarray of int
        Each row's class. Classes count from 1, largest first. It is 0 for a row with no geometry or too few values.
    embedding_ : ndarray
        Each row's embedding, or NaN if it has no class. k-means and SFCM give the values that they clustered.
    columns_ : dict of masked arrays
        Every field that the tool writes, such as `class_2`, `class_name`, `certainty` and `misfit`.
    names_ : dict
        The name of each class of each tier, by its code: "1", "1a", "1a1".
    profiles_ : dict of arrays
        A row for each class and variable, as in the tool's PROFILES. `pandas.DataFrame` takes it as it is.
    scores_ : dict
        `sed`, the mean squared distance from an area's z-scores to its class's; `clustered`, the percentage of areas
        with significantly many neighbours in their own class; and `same_links`, the cohesion reached.
    rivals_ : dict
        The same scores for this run and for k-means: plain, on averaged values, and refined to the same cohesion.
    sed_gap_ : float
        By what share this run's SED exceeds that of refined k-means.
    smoothing_ : dict of arrays
        The percentage of each variable's variance that these classes explain, and that k-means' do.
    loss_curve_ : ndarray
        The network's loss during training. It is empty for a method with no network.
    n_iter_ : int
        The steps that it trained for.
    feature_names_in_ : ndarray of str
        The variables that were used. Constant ones are left out.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(8)]
    >>> areas = sg.layer(squares, numbers={"renters": [10, 12, 11, 13, 12, 60, 62, 61]})
    >>> classifier = sg.AreaClassifier(classes=2, method="k-means").fit(areas)
    >>> classifier.labels_.tolist()
    [1, 1, 1, 1, 1, 2, 2, 2]
    >>> classifier.profiles_["mean"].round(1).tolist()
    [11.6, 61.0]
    """

    options_type = ClassifyOptions
    device: str

    def __setattr__(self, name: str, value: Any) -> None:
        # The setting `transform` is kept under another name, where it can't hide the method.
        super().__setattr__("_transform" if name == "transform" else name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as scikit-learn's `clone` and searches need them."""
        return {**super().get_params(deep), "transform": self._transform}

    def fit(
        self,
        data: Any,
        y: None = None,
        *,
        fields: Sequence[str] | None = None,
        edges: Edges | None = None,
        earlier_model: str | Path | None = None,
    ) -> AreaClassifier:
        """Find the classes of some areas.

        Parameters
        ----------
        data : GeoDataFrame or sg.layer
            Polygons or points, with percentages or rates.
        y : None
            Not used. It is here because scikit-learn's conventions ask for it.
        fields : sequence of str, optional
            The variables. By default they are all the numeric columns, except that of the `population`.
        edges : Edges, optional
            Your own links, such as `sg.with_graph` gives, in place of the `graph`.
        earlier_model : str or Path, optional
            A model file whose class numbers, colours and names the new classes are to keep.

        Returns
        -------
        AreaClassifier
            The estimator itself, fitted.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> numbers = {"renters": [10, 12, 11, 60, 62], "people": [100, 100, 100, 300, 400]}
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(5)], numbers=numbers)
        >>> sg.AreaClassifier(classes=2, method="k-means", population="people").fit(areas).profiles_["share"].tolist()
        [30.0, 70.0]
        """
        options: ClassifyOptions = self.options()
        needed = None if fields is None else [*fields, *filter(None, [options.population])]
        self._fit = fit = fit_model(as_features(data, needed), options, fields, edges, earlier_model)
        self._adopt(fit.model)
        self.classification_ = found = fit.classification
        self.columns_, self.embedding_ = found.by_row(), found.embedding_by_row()
        self.labels_ = np.ma.filled(self.columns_["class"], 0)
        self.profiles_, self.scores_ = profiles_table(found.tiers).columns, found.scores
        self.loss_curve_, self.n_iter_ = fit.training.curve, fit.training.steps
        return self

    def _adopt(self, model: ClassificationModel) -> None:
        self.model_, self.feature_names_in_ = model, np.array(model.fields, object)
        self.names_ = {code: name for legend in model.legends for code, name in zip(legend.codes, legend.names)}

    @property
    def rivals_(self) -> dict[str, dict[str, float]]:
        """The scores of this run and of its rivals, by name."""
        return self._fit.rivals

    @property
    def sed_gap_(self) -> float:
        """By what share this run's SED exceeds that of refined k-means."""
        return sed_gap(self.rivals_)

    @property
    def smoothing_(self) -> Columns:
        """What each variable lost by smoothing, the greatest loss first."""
        return self._fit.smoothing

    def classify(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> Classification:
        """Classify other areas, or the same ones in another year, and give every result.

        The variables are matched by name and scaled as they were in training, and the same kind of graph is built.

        Parameters
        ----------
        data : GeoDataFrame or sg.layer
            Areas with the variables that the model was trained on. A single area will do.
        edges : Edges, optional
            These areas' own links, if the model was trained on such links.
        same_units : bool, default False
            Values that are many times larger or smaller than in training are refused, unless this is True.

        Returns
        -------
        Classification
            Its `by_row()` gives the fields that `applymodel` writes, and its `figures()` the scores and counts.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(5)]
        >>> classifier = sg.AreaClassifier(classes=2, method="k-means")
        >>> classifier = classifier.fit(sg.layer(squares, numbers={"renters": [10, 12, 11, 60, 62]}))
        >>> classifier.classify(sg.layer(squares, numbers={"renters": [10, 12, 59, 61, 70]})).figures()["OUT_OF_RANGE"]
        1
        """
        check_is_fitted(self, "model_")
        return apply_model(
            self.model_, as_features(data, self.model_.fields), edges, self.device, same_units=same_units
        )

    def predict(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """The class of each row of `data`. On the training data it equals `labels_`.

        Parameters
        ----------
        data, edges, same_units
            As for `classify`.

        Returns
        -------
        ndarray of int
            Classes from 1, or 0 for a row with no geometry or too few values.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(5)]
        >>> classifier = sg.AreaClassifier(classes=2, method="k-means")
        >>> classifier = classifier.fit(sg.layer(squares, numbers={"renters": [10, 12, 11, 60, 62]}))
        >>> classifier.predict(sg.layer(squares, numbers={"renters": [10, 12, 59, 61, 60]})).tolist()
        [1, 1, 2, 2, 2]
        """
        return np.ma.filled(self.classify(data, edges=edges, same_units=same_units).by_row()["class"], 0)

    def transform(self, data: Any, *, edges: Edges | None = None, same_units: bool = False) -> np.ndarray:
        """The embedding of each row of `data`. On the training data it equals `embedding_`.

        Parameters
        ----------
        data, edges, same_units
            As for `classify`.

        Returns
        -------
        ndarray
            A row for each of `data`, which is NaN where an area has no geometry or too few values.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(3)], numbers={"renters": [10, 20, 30]})
        >>> sg.AreaClassifier(classes=2, method="k-means").fit(areas).transform(areas).round(1).tolist()
        [[-1.0], [0.0], [1.0]]
        """
        return self.classify(data, edges=edges, same_units=same_units).embedding_by_row()

    def fit_predict(self, data: Any, y: None = None, **details: Any) -> np.ndarray:
        """Fit, and return `labels_`.

        Parameters
        ----------
        data, y, **details
            As for `fit`.

        Returns
        -------
        ndarray of int
            Each row's class.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(3)], numbers={"renters": [10, 12, 60]})
        >>> sg.AreaClassifier(classes=2, method="k-means").fit_predict(areas).tolist()
        [1, 1, 2]
        """
        return self.fit(data, **details).labels_

    def to_bytes(self) -> bytes:
        """The fitted model, as the contents of the file that `save` writes."""
        check_is_fitted(self, "model_")
        return self.model_.to_bytes()

    @classmethod
    def load(cls, path: str | Path, *, device: str = "Auto") -> AreaClassifier:
        """Read a model that `save`, or one of the tools, wrote.

        Parameters
        ----------
        path : str or Path
            The model file.
        device : {"Auto", "CPU", "GPU"}, default "Auto"
            Where its network is to run.

        Returns
        -------
        AreaClassifier
            It can `predict` and `transform`, and has `names_`. The file doesn't keep the training areas' `labels_`.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely, tempfile
        >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(3)], numbers={"renters": [10, 12, 60]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sg.AreaClassifier(classes=2, method="k-means").fit(areas).save(f"{folder}/tenure.safetensors")
        ...     sg.AreaClassifier.load(f"{folder}/tenure.safetensors").predict(areas).tolist()
        [1, 1, 2]
        """
        model = ClassificationModel.load(path)
        estimator: AreaClassifier = cls.from_options(model.options).set_params(device=device)
        estimator._adopt(model)
        return estimator
