"""The classes of a street model, in one tier or two."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ..learning.kmeans import squared_distances
from ..learning.legend import Legend, legends_to_facts, read_legends
from ..learning.modelfile import ModelFile, check_shapes

RUN_ROWS = 100_000
COLOUR_STEPS = 4
"""The two-way colours cut each of the first two dimensions into this many equal shares."""


def colour_breaks(pooled: np.ndarray) -> np.ndarray:
    return np.quantile(pooled[:, :2], np.arange(1, COLOUR_STEPS) / COLOUR_STEPS, axis=0).T


def nearest_class(pooled: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's class from 0, or -1 where it has no value."""
    runs = np.array_split(pooled, len(pooled) // RUN_ROWS + 1)
    nearest = np.concatenate([squared_distances(run, centres).argmin(axis=1) for run in runs])
    return np.where(np.isnan(pooled[:, 0]), -1, nearest)


def metres_by_class(shares: sparse.csr_array, labels: np.ndarray, classes: int) -> np.ndarray:
    """Lines by classes, from the metres of each line that each labelled place stands for."""
    classed = np.flatnonzero(labels >= 0)
    members = sparse.csr_array((np.ones(len(classed)), (classed, labels[classed])), shape=(len(labels), classes))
    return (shares @ members).toarray()


def longest_class(metres: np.ndarray) -> np.ndarray:
    """The class along most of each line, or -1 if it has none. Of two that share it equally, the lower number."""
    most = metres.max(axis=1, keepdims=True)
    return np.where(most[:, 0] > 0, (metres >= most * (1 - 1e-6)).argmax(axis=1), -1)


@dataclass(frozen=True)
class Classes:
    """A place is in the class with the nearest of `centres`, and in the nearest of that class's `subcentres`.

    There is a legend for each tier. A subclass's code is its class's number and a letter, such as 2a.
    """

    centres: np.ndarray
    legends: list[Legend]
    subcentres: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def parents(self) -> np.ndarray:
        """Each subclass's class, from 0."""
        return np.array([int(code[:-1]) - 1 for code in self.legends[1].codes])

    def sublabels(self, pooled: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's subclass from 0, or -1 where it has no class."""
        found, parents = np.full(len(labels), -1), self.parents
        for label in range(len(self.centres)):
            rows, children = np.flatnonzero(labels == label), np.flatnonzero(parents == label)
            found[rows] = children[squared_distances(pooled[rows], self.subcentres[children]).argmin(axis=1)]
        return found

    def certainty(self, pooled: np.ndarray) -> np.ndarray:
        """1 at a class's centre, falling to 0 where another class's is as near."""
        nearest, next_nearest = np.partition(squared_distances(pooled, self.centres), 1, axis=1)[:, :2].T
        return (next_nearest - nearest) / (next_nearest + nearest)

    def to_file(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        lower = {"subcentres": self.subcentres} if len(self.legends) > 1 else {}
        return legends_to_facts(self.legends), {"centres": self.centres, **lower}

    @classmethod
    def from_file(cls, file: ModelFile, dimensions: int) -> Classes:
        legends = read_legends(file.facts)
        check_shapes(file.arrays, centres=(len(legends[0]), dimensions))
        if len(legends) == 1:
            return cls(file.arrays["centres"], legends)
        check_shapes(file.arrays, subcentres=(len(legends[1]), dimensions))
        classes = cls(file.arrays["centres"], legends, file.arrays["subcentres"])
        if len(legends[0]) < 2 or set(classes.parents.tolist()) != set(range(len(legends[0]))):
            raise ValueError("its subclasses aren't those of its classes")
        return classes
