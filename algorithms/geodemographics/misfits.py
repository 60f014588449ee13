"""Finds the areas that smoothing has put in a class which their own values don't suit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..learning.kmeans import squared_distances
from ..learning.modelfile import check_shapes, damaged
from .partition import softness_of

MOST_MISFITS = 0.14
"""At most this share of the training areas are misfits: those that lose most."""


def _losses(scaled: np.ndarray, means: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class whose mean is nearest, and how much further the given class's mean is, in squared distance."""
    distances, rows = squared_distances(scaled, means), np.arange(len(labels))
    own = distances.argmin(axis=1)
    return own, distances[rows, labels] - distances[rows, own]


@dataclass(frozen=True)
class MisfitRule:
    """An area is a misfit if its loss reaches the entry of `limits` for its given class and its own class.

    `softness` is the loss at which the given class is e times less likely than the own class, on its values alone.
    """

    limits: np.ndarray
    softness: float

    @classmethod
    def fit(cls, scaled: np.ndarray, means: np.ndarray, labels: np.ndarray) -> MisfitRule:
        """Misfits are the areas that lose most, provided that their own class is at least twice as likely."""
        softness = softness_of(scaled, labels, len(means))
        worst = np.quantile(_losses(scaled, means, labels)[1], 1 - MOST_MISFITS, method="higher")
        return cls(np.full((len(means),) * 2, max(worst * (1 + 1e-6), softness * np.log(2))), softness)

    def apply(self, scaled: np.ndarray, means: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each area's own class, whether it is a misfit, and how likely its given class is beside its own, up to 1."""
        own, losses = _losses(scaled, means, labels)
        return (
            own,
            (own != labels) & (losses >= self.limits[labels, own]),
            np.exp(losses.astype(float) / -self.softness),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"limits": self.limits, "softness": np.asarray(self.softness)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], classes: int) -> MisfitRule:
        check_shapes(arrays, limits=(classes, classes), softness=())
        if arrays["softness"] <= 0:
            raise damaged("its rule for misfits makes no sense")
        return cls(arrays["limits"], float(arrays["softness"]))
