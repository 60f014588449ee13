"""What a fitted model has learnt: which variables it relies on, their effects, and the part that location explains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..tables.data import Columns, spread
from .outputs import Change
from .regression import Regression
from .training import Trained

IMPORTANCE_PREDICTIONS = 40_000
"""Importance makes about this many predictions in all, so a wide layer is judged on fewer features."""
LEAST_SAMPLE, EFFECT_SAMPLE = 200, 100
MOST_EFFECTS, EFFECT_POINTS = 12, 12


@dataclass(frozen=True)
class Effect:
    """The mean prediction when every feature is given each of some values of one variable: its partial dependence.

    Attributes
    ----------
    values : numpy.ndarray
        The variable's values, in its own units, or its commonest categories.
    predicted : numpy.ndarray
        A row for each value, with the predicted number or a column for each class's probability.
    """

    values: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """What a model has learnt.

    Attributes
    ----------
    importance : dict
        For each variable, most important first, how much the squared error of held-out features grows when the
        variable is shuffled, as a share of the target's variance. For a number, that is the fall in R².
    effects : dict
        The `Effect` of each of the most important variables.
    location : dict or None
        Columns in the layer's order. For a number, ``location`` is how far an average feature's prediction would lie
        above the mean if it stood in each feature's place. For classes, it is that feature's likeliest class. It is
        None for a method that has no notion of place.
    """

    importance: dict[str, float]
    effects: dict[str, Effect]
    location: Columns | None


def _sample(rows: np.ndarray, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(rows)[:size])


def _blend(trained: Trained, values: np.ndarray) -> np.ndarray:
    """The methods' outputs, which are on the last axis but one, as one prediction."""
    model = trained.model
    blended = model.calibrations.near.weights @ values if model.calibrations else values[..., 0, :]
    return blended if model.target.classes else model.target.decode(blended)


def _importance(trained: Trained) -> dict[str, float]:
    columns, validated = trained.model.variables.columns(), trained.validated
    if not columns:
        return {}
    size = max(IMPORTANCE_PREDICTIONS // len(columns), LEAST_SAMPLE)
    rows = validated.unseen if isinstance(validated.examined, Regression) else _sample(validated.unseen, size)
    changes = [Change(slice(0, 0)), *map(Change, columns.values())]
    predicted = _blend(trained, validated.examined.outputs_after(changes, trained.layer, rows))
    squares = np.square(predicted - trained.observed[np.searchsorted(trained.rows, rows)]).sum(axis=2).mean(axis=1)
    growth = (squares[1:] - squares[0]) / trained.observed.var(axis=0).sum()
    return dict(sorted(zip(columns, growth.tolist()), key=lambda pair: -pair[1]))


def _effects(trained: Trained, names: list[str]) -> dict[str, Effect]:
    variables, layer, shown, changes = trained.model.variables, trained.layer, {}, []
    for name in names:
        columns = variables.columns()[name]
        if name in variables.categories:
            shown[name] = np.array(variables.categories[name][:EFFECT_POINTS])
            scaled = np.eye(columns.stop - columns.start)[:EFFECT_POINTS]
        elif variables.scaling:
            values = layer.study.values[:, columns.start]
            shown[name] = np.unique(np.nanquantile(values, np.linspace(0.02, 0.98, EFFECT_POINTS), method="nearest"))
            if len(shown[name]) == 1:  # a rare flag, say
                shown[name] = variables.scaling.seen[:, columns.start]
            scaled = (shown[name][:, None] - variables.scaling.centre[columns]) * variables.scaling.factor[columns]
        changes += [Change(columns, row) for row in scaled]
    if not changes:
        return {}
    outputs = trained.model.predictor.outputs_after(changes, layer, _sample(trained.rows, EFFECT_SAMPLE))
    means = np.split(_blend(trained, outputs).mean(axis=1), np.cumsum([len(each) for each in shown.values()]))
    return {name: Effect(values, predicted) for (name, values), predicted in zip(shown.items(), means)}


def _location(trained: Trained) -> Columns | None:
    study, classes = trained.layer.study, trained.model.target.classes
    if (outputs := trained.model.predictor.outputs_by_location(trained.layer)) is None:
        return None
    found = _blend(trained, outputs)
    column = np.array(classes)[found.argmax(axis=1)] if classes else found[:, 0] - found.mean()
    return spread({"location": column}, study.places.rows, len(study.features))


def explain(trained: Trained) -> Explanation:
    importance = _importance(trained)
    return Explanation(importance, _effects(trained, list(importance)[:MOST_EFFECTS]), _location(trained))
