"""Flags features that are unlike any that a model was trained on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..tables.moments import mean_and_spread

MARGIN = 0.1
"""A value is out of range when it lies this share of the known range beyond it."""


@dataclass(frozen=True)
class Familiarity:
    """The known features' quantities: their `limits`, `centre`, and a `whitening` matrix that removes correlation.

    `furthest` holds the greatest novelty, and the greatest remoteness from known values, that count as familiar.
    """

    limits: np.ndarray
    centre: np.ndarray
    whitening: np.ndarray
    furthest: np.ndarray

    @classmethod
    def fit(cls, quantities: np.ndarray, remoteness: float | None) -> Familiarity:
        (count, width), (centre, spread) = quantities.shape, mean_and_spread(quantities)
        spread[spread == 0] = 1
        scaled = (quantities - centre) / spread
        # The ridge keeps shares that sum to 100, or few known features, from making every other feature novel.
        variances, axes = np.linalg.eigh(scaled.T @ scaled / count + (0.05 + 2 * width / count) * np.eye(width))
        low, high = quantities.min(axis=0), quantities.max(axis=0)
        limits = np.array([low, high]) + np.outer([-MARGIN, MARGIN], high - low + 1e-3)
        model = cls(limits, centre, axes / np.sqrt(variances * max(width, 1)) / spread[:, None], np.zeros(2))
        model.furthest[:] = 1.25 * np.quantile(model.novelty(quantities), 0.998), remoteness or np.finfo(float).max
        return model

    def novelty(self, quantities: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance from the known features' mean, scaled to be about 1 for an ordinary one."""
        return np.linalg.norm((quantities - self.centre) @ self.whitening, axis=1)

    def unfamiliar(self, quantities: np.ndarray, remoteness: np.ndarray | None) -> np.ndarray:
        outside = ((quantities < self.limits[0]) | (quantities > self.limits[1])).any(axis=1)
        remote = False if remoteness is None else remoteness > self.furthest[1]
        return outside | (self.novelty(quantities) > self.furthest[0]) | remote
