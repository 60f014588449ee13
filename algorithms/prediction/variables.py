"""From a layer's fields to the inputs of a method: z-scores, a column for each category, lags and positions."""

from __future__ import annotations

import dataclasses
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj

from ..graphs.graph import Graph
from ..graphs.options import Edges, WeightOptions
from ..graphs.places import Places
from ..graphs.study import Study
from ..graphs.weighting import weighted
from ..learning.applicability import TrainingGraph, check_values, is_training_layer
from ..runtime.feedback import InputError, listed, log
from ..runtime.limits import require_memory
from ..tables.data import Features, Figure
from ..tables.numerals import NumberOptions
from ..tables.options import ScalingOptions
from ..tables.scaling import Scaling
from .fields import typed
from .known import Inputs
from .options import KNOWN_VALUE_METHODS, PredictOptions

SCALING = ScalingOptions(tame_extremes=False)
MOST_LEVELS = 100
"""A category field gets a column for each of this many of its commonest values. The rest are treated as one."""


@dataclass(frozen=True)
class Prepared:
    """A layer's usable features, ready to be predicted. `unseen` marks those with a category that is new.

    `figures` count how the layer differs from the training layer, if it is another.
    """

    study: Study
    inputs: Inputs
    graph: Graph | None
    unseen: np.ndarray
    figures: dict[str, Figure] = dataclasses.field(default_factory=dict)

    @property
    def quantities(self) -> np.ndarray:
        """The z-scores of the variables that aren't categories."""
        return self.inputs.values[:, : len(self.study.fields)]


def study_of(features: Features, fields: list[str], *, exactly: bool) -> Study:
    """The usable features, with `exactly` these quantities or with those of them that vary. There may be none."""
    if fields:
        return Study.of(features, fields) if exactly else Study.of(features, among=fields, counts_mislead=False)
    places = Places.of(features)
    return Study(features, places, np.arange(len(places)), [], np.empty((len(places), 0)))


def _weighted(graph: Graph, places: Places, options: WeightOptions) -> Graph:
    graph = weighted(graph, places, options.weights)
    if options.weights == "Binary" or not len(graph.weights):
        return graph
    # So that a feature's own weight of 1 is of like size.
    return dataclasses.replace(graph, weights=graph.weights / np.median(graph.weights))


def _to_geocentric(crs: pyproj.CRS) -> Any:
    """A transformer from longitude, latitude and height to positions, on the ellipsoid of `crs`."""
    ellipsoid: Any = crs.ellipsoid
    return pyproj.Transformer.from_pipeline(
        f"+proj=cart +a={ellipsoid.semi_major_metre} +b={ellipsoid.semi_minor_metre}"
    )


def _positions(study: Study, crs: str) -> np.ndarray:
    """Where the features are on the datum of `crs`, since the same place has other positions on another datum."""
    own, positions = study.features.crs, study.places.positions
    if own == crs:
        return positions
    start, end = (pyproj.CRS(each).geodetic_crs if each else None for each in (own, crs))
    if start is None or end is None:
        if bool(own) == bool(crs) and start is end:
            return positions
        raise InputError(
            f"Layer '{study.features.name}' can't be placed among the model's known values, since only one of them "
            "has a CRS on the Earth. Give both the right one with QGIS's 'Assign projection'."
        )
    if start.datum == end.datum:
        return positions
    radians = np.array(_to_geocentric(start).transform(*positions.T, radians=True, direction="INVERSE")[:2])
    first_unit, second_unit = (each.axis_info[0].unit_conversion_factor for each in (start, end))
    moved = np.array(pyproj.Transformer.from_crs(start, end, always_xy=True).transform(*radians / first_unit))
    return np.column_stack(_to_geocentric(end).transform(*moved * second_unit, np.zeros(len(positions)), radians=True))


@dataclass(frozen=True)
class Variables:
    """The `fields` that are quantities, with their `scaling`; and each category field's values, commonest first."""

    fields: list[str]
    scaling: Scaling | None
    categories: dict[str, list[str]]
    crs: str

    @classmethod
    def fit(cls, study: Study, categories: list[str], known: np.ndarray) -> Variables:
        """`known` are the rows of the layer that have a target."""
        levels = {}
        for name in categories:
            counts = Counter(study.features.text[name][row] for row in known.tolist())
            levels[name] = sorted(counts.keys() - {""}, key=lambda level: (-counts[level], level))  # noqa: B023
            if len(counts) < 2 or 2 * len(levels[name]) > len(known):
                reason = "the same value" if len(counts) < 2 else "a value of their own, as with a name or an id"
                log.warning(f"Left out '{name}': the known features mostly have {reason}.")
                del levels[name]
        if levels:
            log.info(f"{listed(list(levels))}: taken as categories. List any that is a quantity in QUANTITIES.")
        scaling = Scaling.fit(study.values, study.fields, SCALING) if study.fields else None
        return cls(study.fields, scaling, levels, study.features.crs)

    def columns(self) -> dict[str, slice]:
        """The columns of the inputs that each variable has."""
        widths = dict.fromkeys(self.fields, 1) | {k: len(levels[:MOST_LEVELS]) for k, levels in self.categories.items()}
        ends = np.cumsum(list(widths.values()), dtype=int).tolist()
        return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends)}

    def column_names(self) -> list[str]:
        levels = (f"{name}={level}" for name, each in self.categories.items() for level in each[:MOST_LEVELS])
        return [*self.fields, *levels]

    def prepare(self, study: Study, graph: Graph | None, options: PredictOptions) -> Prepared:
        uses_known = options.method in KNOWN_VALUE_METHODS
        shape, quantities = (len(study), len(self.column_names())), len(self.fields)
        require_memory(40.0 * shape[0] * (shape[1] + quantities), "Predicting from these variables", "Choose fewer.")
        values, unseen = np.zeros(shape, np.float32 if uses_known else float), np.zeros(len(study), bool)
        lags = values[:, :0]
        if graph is not None:
            graph = _weighted(graph, study.places, options.links)
        if self.scaling and graph is not None:
            scaled = self.scaling.apply(study.values, study.fields, SCALING.transform, graph.to_scipy(), np.float64)
            values[:, :quantities] = scaled
            lags = graph.lag(values[:, :quantities], include_self=options.links.include_self)
        for name, levels in self.categories.items():
            places = {"": MOST_LEVELS} | {level: place for place, level in enumerate(levels)}
            found = np.array([places.get(label, -1) for label in study.features.text[name]])[study.places.rows]
            common = np.flatnonzero((found >= 0) & (found < MOST_LEVELS))
            values[common, self.columns()[name].start + found[common]] = 1
            unseen |= found < 0
        positions = _positions(study, self.crs) if uses_known else study.places.positions
        return Prepared(study, Inputs(values, lags, positions), graph, unseen)

    def were_fitted_to(self, study: Study) -> bool:
        return self.scaling is not None and is_training_layer(study, self.scaling, SCALING.transform)

    def prepare_other(
        self,
        features: Features,
        trained: TrainingGraph | None,
        edges: Edges | None,
        codes: NumberOptions,
        options: PredictOptions,
        same_units: bool = False,
    ) -> Prepared:
        """Another layer made ready as the training layer was."""
        study = study_of(typed(features, self.fields, list(self.categories), codes), self.fields, exactly=True)
        figures, graph = study.counts() | {"OUT_OF_RANGE": 0}, None
        if self.scaling:
            figures["OUT_OF_RANGE"] = check_values(study, self.scaling, SCALING.transform, same_units=same_units)
        if trained:
            graph = trained.rebuild(study, edges, same_units=same_units, training_layer=self.were_fitted_to(study))
        elif edges is not None:
            raise InputError("This model uses no graph. Leave EDGES blank.")
        return dataclasses.replace(self.prepare(study, graph, options), figures=figures)
