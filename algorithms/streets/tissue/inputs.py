"""Turns the measures of sites into the network's inputs, in the same way in every city."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...learning.kmeans import kmeans, squared_distances
from ...tables.data import Columns
from ...tables.moments import mean_and_spread
from .measures import BUILDING_MEASURES, FIELD, PLACES, STREET_MEASURES, scaled

LEAST_SPREAD = 0.1
"""A measure that hardly varies in training isn't magnified beyond this."""
MOST_DEVIATIONS = 4
REFERENCES = 64
FAMILIAR_SHARE = 0.995


def _matrix(measures: Columns, names: Sequence[str]) -> np.ndarray:
    """A measure that a city lacks is unknown there."""
    return scaled(dict.fromkeys(names, np.full(len(measures["density"]), np.nan)) | measures, names)


def _terms(standard: np.ndarray) -> np.ndarray:
    """A constant and the street measures, from which unknown values are estimated."""
    return np.column_stack([np.ones(len(standard)), standard[:, : len(STREET_MEASURES)]])


def _weights(names: Sequence[str]) -> np.ndarray:
    """Buildings weigh twice as much as streets, and places and fields half as much, however many each has."""
    weights = np.ones(len(names))
    for members, share in (
        ([name in BUILDING_MEASURES for name in names], 2),
        ([name.startswith(PLACES) for name in names], 0.5),
        ([name.startswith(FIELD) for name in names], 0.5),
    ):
        weights[members] = np.sqrt(share * len(STREET_MEASURES) / max(sum(members), 1))
    return weights


@dataclass(frozen=True)
class Scaler:
    """Z-scores the measures called `names`, by their `mean` and `spread` in training.

    Where buildings or places are unknown, `regression` estimates them from the streets. `references` are typical
    inputs from training, and an input further than `reach` from them all is unfamiliar.
    """

    names: list[str]
    mean: np.ndarray
    spread: np.ndarray
    regression: np.ndarray
    references: np.ndarray
    reach: np.ndarray

    @classmethod
    def fit(cls, cities: Sequence[Columns]) -> Scaler:
        """From the measures of a sample of each city's sites."""
        known = [name for city in cities for name, values in city.items() if np.isfinite(values).any()]
        names = list(dict.fromkeys([*STREET_MEASURES, *known]))
        values = np.concatenate([_matrix(city, names) for city in cities])
        mean, spread = mean_and_spread(values)
        standard = (values - mean) / (spread := np.maximum(spread, LEAST_SPREAD))
        terms, regression = _terms(standard), np.zeros((1 + len(STREET_MEASURES), len(names)))
        for column, rows in enumerate(np.isfinite(standard).T):
            ridge = terms[rows].T @ terms[rows] + 0.1 * rows.sum() * np.eye(terms.shape[1])
            regression[:, column] = np.linalg.solve(ridge, terms[rows].T @ standard[rows, column])
        standard = np.where(np.isnan(standard), terms @ regression, standard)
        count = min(REFERENCES, len(np.unique(standard.round(1), axis=0)) // 4)
        references = kmeans(standard, count, seed=0, starts=2) if count > 1 else standard[:1]
        reach = np.quantile(np.sqrt(squared_distances(standard, references).min(axis=1)), FAMILIAR_SHARE)
        return cls(names, mean, spread, regression, references, np.array([max(reach, 1)]))

    def _standard(self, measures: Columns) -> np.ndarray:
        standard = (_matrix(measures, self.names) - self.mean) / self.spread
        return np.where(np.isnan(standard), _terms(standard) @ self.regression, standard)

    def inputs(self, measures: Columns) -> np.ndarray:
        limited = np.clip(self._standard(measures), -MOST_DEVIATIONS, MOST_DEVIATIONS)
        return (limited * _weights(self.names)).astype(np.float32)

    def unfamiliar(self, measures: Columns) -> np.ndarray:
        """Whether each site is further from what the model learnt than all but one in 200 of its training sites."""
        return squared_distances(self._standard(measures), self.references).min(axis=1) > self.reach**2

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("mean", "spread", "regression", "references", "reach")}
