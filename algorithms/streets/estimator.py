"""The estimator that learns street form."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..learning.estimator import Estimator
from ..runtime.cluster import runner
from ..runtime.feedback import InputError
from ..tables.arrays import as_features
from ..tables.data import Columns, Features
from ..tables.fieldlists import require
from ..tables.variables import require_values
from .designs import FIT, design_name, load_model
from .extent import study_outline
from .maps import StreetMap
from .model import City
from .options import TrainOptions
from .pairing import beside_each


def _listed(data: Any) -> list[Any]:
    return [] if data is None else list(data) if isinstance(data, (list, tuple)) else [data]


def _with_field(data: Any, field: str | None, *, numeric: bool) -> Features:
    """A layer of buildings or places, with only its height or category. An `sg.layer` needn't name its one field."""
    features = as_features(data, [field] if field and numeric else [])
    if not len(features):
        raise InputError(f"Layer '{features.name}' is empty. Choose another, or leave it out.")
    available = list(features.numbers if numeric else features.text)
    names = [require(field, available, features.name)] if field else available * isinstance(data, Features)
    if len(names) > 1:
        raise InputError(f"Layer '{features.name}' has several fields. Name the {'height' if numeric else 'category'}.")
    if not numeric:
        return dataclasses.replace(features, text={name: features.text[name] for name in names})
    require_values(features.matrix(names), names, features.name)
    return dataclasses.replace(features, numbers={name: features.numbers[name] for name in names})


def _labels(columns: Columns) -> np.ndarray:
    return np.ma.filled(columns["class"], 0)


def _pooled(columns: Columns) -> np.ndarray:
    return np.column_stack([values for name, values in columns.items() if name.startswith("pool_")])


class StreetEncoder(Estimator):
    """Learns to describe the streets around every place in a few numbers, and sorts places into classes.

    A graph autoencoder learns from one city or many, with no labels. The classes and their names then mean the same
    in any city. This is the estimator behind the tools `trainstreets` and `embedstreets`, and its settings are the
    first one's parameters in lower case. To use a bundled model, `load` it by name.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    labels_ : ndarray of int
        The class of each line that it was fitted on, one layer after another. Classes count from 1, and 0 is none.
    embedding_ : ndarray
        Each of those lines' pooled embedding, which describes its neighbourhood. It is NaN where there is no class.
    names_ : dict
        The name of each class and subclass, by its code: "1", "1a".
    scores_ : dict
        The `loss`, `auc` and `precision` on the fifth of each layer that is kept back for testing.
    maps_ : list of StreetMap
        What `embed` would give for each layer, those held out coming last.
    training_ : Training
        The loss `curve`, and in `trials` the scores of each layer.
    model_ : StreetModel
        The network's `weights`, its `classes`, and all else that a model file holds.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> steps = [*range(0, 600, 60), *range(600, 2001, 200)]
    >>> lines = [shapely.LineString([(a, b)[::way] for b in steps]) for a in steps for way in (1, -1)]
    >>> town = sg.layer(lines, "EPSG:3857")
    >>> encoder = sg.StreetEncoder(classes=2, steps=20).fit(town)
    >>> encoder.labels_.shape, encoder.embedding_.shape
    ((36,), (36, 6))
    >>> sorted(set(encoder.maps_[0].junctions()["class"].tolist()))
    [1, 2]
    """

    options_type = TrainOptions

    def fit(
        self,
        data: Any,
        y: None = None,
        *,
        buildings: Any = None,
        places: Any = None,
        height: str | None = None,
        category: str | None = None,
        fields: Sequence[str] = (),
        counts: Sequence[str] = (),
        held_out: Any = None,
    ) -> StreetEncoder:
        """Train the network, and fit its classes.

        Parameters
        ----------
        data : GeoDataFrame, sg.layer, or a list of them
            Street centre lines, with a layer for each city. A column `highway`, as in OpenStreetMap, says which lines
            are streets.
        y : None
            Not used. It is here because scikit-learn's conventions ask for it.
        buildings, places : GeoDataFrame, sg.layer, or a list of them, optional
            Footprints and points of interest, for the design Tissue. Each city takes the layer that lies over it.
        height, category : str, optional
            The column of the buildings' heights, and that of the places' categories.
        fields, counts : sequence of str, optional
            A frame's columns to learn from: those that hold all along a line, such as its width, and those that count
            things on it. All the numbers of an `sg.layer` are used.
        held_out : GeoDataFrame, sg.layer, or a list of them, optional
            Cities that the model is scored on and doesn't learn from.

        Returns
        -------
        StreetEncoder
            The estimator itself, fitted.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> def grid(step):
        ...     steps = range(0, 1201, step)
        ...     lines = [shapely.LineString([(a, b)[::way] for b in steps]) for a in steps for way in (1, -1)]
        ...     return sg.layer(lines, "EPSG:3857")
        >>> encoder = sg.StreetEncoder(classes=2, steps=20).fit([grid(60), grid(200)])
        >>> int(encoder.labels_[20]) != int(encoder.labels_[-8])
        True
        """
        options, taught = self.options(), _listed(data)
        if not taught:
            raise InputError("Choose at least one street layer in LAYERS.")
        layers = [as_features(each, list(dict.fromkeys([*fields, *counts]))) for each in (*taught, *_listed(held_out))]
        footprints = [_with_field(each, height, numeric=True) for each in _listed(buildings)]
        points = [_with_field(each, category, numeric=False) for each in _listed(places)]
        cities = list(map(City, layers, beside_each(layers, footprints), beside_each(layers, points)))
        learnt, unseen = cities[: len(taught)], cities[len(taught) :]
        if (footprints and not any(c.buildings for c in learnt)) or (points and not any(c.places for c in learnt)):
            raise InputError("The buildings or places lie only over held-out cities, which aren't learnt from.")
        self.training_ = FIT[options.design](learnt, unseen, counts, options)
        self.model_, self.scores_ = self.training_.model, dataclasses.asdict(self.training_.scores)
        self.maps_ = [StreetMap(self.model_, trial.embedding) for trial in self.training_.trials]
        return self

    def _fitted_lines(self) -> list[Columns]:
        check_is_fitted(self, "maps_")
        return [mapped.lines() for mapped in self.maps_[: len(self.model_.cities)]]

    @property
    def labels_(self) -> np.ndarray:
        return np.concatenate([_labels(columns) for columns in self._fitted_lines()])

    @property
    def embedding_(self) -> np.ndarray:
        return np.concatenate([_pooled(columns) for columns in self._fitted_lines()])

    @property
    def names_(self) -> dict[str, str]:
        return {code: name for tier in self.model_.classes.legends for code, name in zip(tier.codes, tier.names)}

    def embed(
        self,
        data: Any,
        *,
        buildings: Any = None,
        places: Any = None,
        height: str | None = None,
        category: str | None = None,
        study_area: Any = None,
        scheduler: str = "",
    ) -> StreetMap:
        """Apply the model to a city, and give all that the tool `embedstreets` writes.

        Parameters
        ----------
        data : GeoDataFrame or sg.layer
            Street centre lines, with any fields that the model learnt from.
        buildings, places, height, category : optional
            As in `fit`. A model that learnt from them needs them.
        study_area : GeoDataFrame or sg.layer, optional
            Polygons. Streets outside them give context, and get no result.
        scheduler : str, optional
            The address of a Dask scheduler, such as "tcp://node1:8786", whose cluster is to embed the tiles.

        Returns
        -------
        StreetMap
            Its `lines()`, `junctions()` and `buildings()` give those outputs' fields, `summary()` what the report
            shows, and `with_new_classes(count, seed)` the same with classes fitted to this city.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> steps = range(0, 1201, 100)
        >>> lines = [shapely.LineString([(a, b)[::way] for b in steps]) for a in steps for way in (1, -1)]
        >>> mapped = sg.StreetEncoder.load("Tissue").embed(sg.layer(lines, "EPSG:3857"))
        >>> str(mapped.lines()["class_name"][12])
        'Street grid'
        """
        check_is_fitted(self, "model_")
        options, streets = self.options(), as_features(data, self.model_.fields.names)
        city = City(
            streets,
            None if buildings is None else _with_field(buildings, height, numeric=True),
            None if places is None else _with_field(places, category, numeric=False),
        )
        outline = None if study_area is None else study_outline(streets, as_features(study_area, []))
        with runner(scheduler) as run:
            mapped = StreetMap(self.model_, self.model_.embed(city, options.joining, options.learning.device, run))
        return mapped if outline is None else mapped.within(outline)

    def predict(self, data: Any, **layers: Any) -> np.ndarray:
        """The class along most of each line.

        Parameters
        ----------
        data : GeoDataFrame or sg.layer
            Street centre lines.
        **layers
            Any other arguments of `embed`.

        Returns
        -------
        ndarray of int
            Classes count from 1. A line that is no street, or that the model can't describe, has 0.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> road = sg.layer([shapely.LineString([(0, 0), (3000, 500)])], "EPSG:3857")
        >>> encoder = sg.StreetEncoder.load("Tissue")
        >>> encoder.names_[str(encoder.predict(road)[0])]
        'Open roads'
        """
        return _labels(self.embed(data, **layers).lines())

    def transform(self, data: Any, **layers: Any) -> np.ndarray:
        """Each line's pooled embedding: the numbers that describe its neighbourhood, averaged along it.

        Parameters
        ----------
        data : GeoDataFrame or sg.layer
            Street centre lines.
        **layers
            Any other arguments of `embed`.

        Returns
        -------
        ndarray
            A row for each line and a column for each dimension. It is NaN for a line with no class.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> import shapely
        >>> road = sg.layer([shapely.LineString([(0, 0), (3000, 500)])], "EPSG:3857")
        >>> sg.StreetEncoder.load("Tissue").transform(road).shape
        (1, 6)
        """
        return _pooled(self.embed(data, **layers).lines())

    def to_bytes(self) -> bytes:
        check_is_fitted(self, "model_")
        return self.model_.to_file().to_bytes()

    @classmethod
    def load(cls, path: str | Path) -> StreetEncoder:
        """Read a model that `save` or the tool `trainstreets` wrote, or a bundled one.

        Parameters
        ----------
        path : str or Path
            A model file, or the name of a bundled model: "Tissue", "Paper" or "Geometric".

        Returns
        -------
        StreetEncoder
            It has the model's settings and `names_`, and can `embed`, `predict` and `transform`.

        Examples
        --------
        >>> from spatial_gnn import algorithms as sg
        >>> sg.StreetEncoder.load("Geometric").dimensions
        8
        """
        model = load_model(path)
        settings = {name.lower(): value for name, value in model.design.flat().items()}
        encoder = cls(design=design_name(model), classes=len(model.classes.centres), **settings)
        encoder.model_ = model
        return encoder
