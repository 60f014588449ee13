"""Says from two years' variables how firm each change of class is, and whether the area, its class or the city moved.

Everything is measured in z-scores of the earlier year. A class stands at the mean of its areas.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..tables.moments import known_mean, z_scores

CAUSES = ("The area changed", "The whole city changed", "The classes moved", "Not in its own values")


def rms(differences: np.ndarray) -> np.ndarray:
    """The root mean square of each row, which is in standard deviations however many variables there are."""
    return np.sqrt(np.mean(np.square(differences), axis=-1))


def _means(z: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return np.array([known_mean(z[labels == label]) for label in range(classes)])


@dataclass(frozen=True)
class Drift:
    """Each pair holds the earlier year and then the later. Classes are numbered alike in both.

    `means` are NaN for a class in a year in which it has no area. With `fixed`, one model defined both years' classes.
    """

    z: tuple[np.ndarray, np.ndarray]
    labels: tuple[np.ndarray, np.ndarray]
    means: tuple[np.ndarray, np.ndarray]
    city: np.ndarray
    fixed: bool

    @classmethod
    def of(
        cls, earlier: np.ndarray, later: np.ndarray, before: np.ndarray, after: np.ndarray, classes: int, fixed: bool
    ) -> Drift:
        """From the same areas' values and classes in each year. A gap takes the mean of the area's class."""
        z = z_scores(earlier), z_scores(later, earlier)
        means = _means(z[0], before, classes), _means(z[1], after, classes)
        filled = [np.where(np.isnan(z[i]), np.nan_to_num(means[i])[c], z[i]) for i, c in enumerate((before, after))]
        return cls((filled[0], filled[1]), (before, after), means, np.nan_to_num(known_mean(z[1] - z[0])), fixed)

    @cached_property
    def _centres(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each class stands in each year. One that a year lacks stands where it does in the other."""
        earlier, later = (
            np.nan_to_num(np.where(np.isnan(own), other, own)) for own, other in (self.means, self.means[::-1])
        )
        return earlier, earlier if self.fixed else later

    def _positions(self, z: np.ndarray, year: int) -> np.ndarray:
        """How far each area lies along the line from its old class, at 0, to its new one, at 1."""
        old, new = (self._centres[year][labels] for labels in self.labels)
        lengths = np.square(new - old).sum(axis=1)
        return np.divide(((z - old) * (new - old)).sum(axis=1), lengths, np.full(len(z), 0.5), where=lengths > 0)

    @cached_property
    def firmness(self) -> np.ndarray:
        """The lesser of how clearly an area was in its old class and is in its new: 0 midway, and 1 at the class."""
        margins = 1 - 2 * self._positions(self.z[0], 0), 2 * self._positions(self.z[1], 1) - 1
        return np.clip(np.minimum(*margins), 0, 1)

    @cached_property
    def causes(self) -> np.ndarray:
        """The place in CAUSES of what did most to carry each area from its old class to its new.

        The move is the sum of the area's own change, the city's, and the classes'. Refitted classes follow the city,
        so the last two largely cancel, and are first taken together.
        """
        start, moved = self._positions(self.z[0], 0), self._positions(self.z[1], 0)
        own = self._positions(self.z[1] - self.city, 0) - start
        city, classes = moved - start - own, self._positions(self.z[1], 1) - moved
        return np.select([own + city + classes <= 0, own >= city + classes, city >= classes], [3, 0, 1], 2)

    def share_changing(self, *, net_of_city: bool) -> float:
        """The percentage of areas whose nearest earlier class differs, by their own values alone."""
        centres = self._centres[0][np.unique(self.labels[0])]
        later = self.z[1] - self.city if net_of_city else self.z[1]
        nearest = [(np.square(centres).sum(axis=1) - 2 * z @ centres.T).argmin(axis=1) for z in (self.z[0], later)]
        return float(100 * np.mean(nearest[0] != nearest[1]))

    @property
    def class_shifts(self) -> np.ndarray:
        """How each class's mean has moved in each variable, beyond the city's own shift."""
        return self.means[1] - self.means[0] - self.city
