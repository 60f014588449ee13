"""The features whose target is known, and the search for a feature's nearest ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..graphs.graph import Graph
from ..graphs.lag import lag
from ..runtime.threads import cores

NEIGHBOURS = 24
MOST_FROM_ONE_ADDRESS = 6
"""A block of flats gives no more neighbours than this, so that it can't crowd out everything around it."""
ADDRESS_METRES = 1.0
"""Features this close share an address, unless that is more than a hundredth of the usual spacing."""


@dataclass(frozen=True)
class Inputs:
    """What a method sees of some features: their scaled variables, those variables' lags, and where they are."""

    values: np.ndarray
    lags: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: np.ndarray | slice) -> Inputs:
        return Inputs(self.values[rows], self.lags[rows], self.positions[rows])


@dataclass(frozen=True)
class Neighbours:
    """For each feature, the `rows` of its nearest known ones, nearest first. A missing one is infinitely far."""

    rows: np.ndarray
    distances: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Neighbours:
        return Neighbours(self.rows[rows], self.distances[rows])

    def among_themselves(self, known: int) -> tuple[np.ndarray, Neighbours]:
        """Which of so many known features are neighbours here, and these neighbours with rows that count among them."""
        places = np.zeros(known, np.int64)
        places[self.rows] = 1
        used = np.flatnonzero(places)
        places[used] = np.arange(len(used))
        return used, Neighbours(places[self.rows], self.distances)

    def matrix(self, weights: np.ndarray, known: int) -> sparse.csr_array:
        """A weight for each neighbour, as a matrix with a column for each known feature."""
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        return sparse.csr_array((weights.ravel(), self.rows.ravel(), starts), shape=(len(weights), known))

    def remoteness(self) -> np.ndarray:
        """How far each feature is from known values: the mean distance to the nearest four."""
        nearest = self.distances[:, :4]
        found = np.isfinite(nearest)
        return np.where(found, nearest, 0).sum(axis=1) / np.maximum(found.sum(axis=1), 1)

    def mean(self, values: np.ndarray, count: int) -> np.ndarray:
        """The mean of the known features' `values` over the nearest `count`, or 0 if there is none."""
        found = np.isfinite(self.distances) & (np.arange(self.rows.shape[1]) < count)
        return np.nan_to_num(lag(self.matrix(found.astype(values.dtype), len(values)), values))


@dataclass(frozen=True)
class Known:
    """The features to learn from.

    `targets` has one column for a number, or a column of 0 and 1 for each class. Features within `tolerance` of each
    other have the same number in `addresses`, and are never each other's neighbours.
    """

    inputs: Inputs
    targets: np.ndarray
    addresses: np.ndarray
    tolerance: float

    @classmethod
    def of(cls, inputs: Inputs, targets: np.ndarray) -> Known:
        spots, spot_of = np.unique(inputs.positions, axis=0, return_inverse=True)
        tree = KDTree(spots)
        spacing = np.median(tree.query(spots[:: len(spots) // 2000 + 1], [min(9, len(spots))])[0])
        tolerance = min(ADDRESS_METRES, float(spacing) / 100)
        pairs = tree.query_pairs(tolerance, output_type="ndarray")
        groups = sparse.csgraph.connected_components(Graph.from_links(len(spots), *pairs.T).to_scipy(), False)[1]
        # Numbering the addresses by their first feature keeps them in the features' order of location.
        _, firsts, group_of = np.unique(groups[spot_of.ravel()], return_index=True, return_inverse=True)
        return cls(inputs, targets, np.unique(firsts[group_of], return_inverse=True)[1], tolerance)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> Known:
        return Known(self.inputs.take(rows), self.targets[rows], self.addresses[rows], self.tolerance)

    def addresses_at(self, positions: np.ndarray) -> np.ndarray:
        """The known address at each position, or -1."""
        distances, rows = KDTree(self.inputs.positions).query(positions, workers=cores())
        return np.where(distances <= self.tolerance, self.addresses[rows], -1)

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, KDTree, int]:
        """The rows that can be neighbours, their tree, and the most of them at one address."""
        # Twins are in order of their values, so taking the first few would take the lowest.
        order = np.lexsort([np.random.default_rng(0).random(len(self)), self.addresses])
        ranks = np.arange(len(self)) - np.searchsorted(self.addresses[order], self.addresses[order])
        rows = np.sort(order[ranks < MOST_FROM_ONE_ADDRESS])
        return rows, KDTree(self.inputs.positions[rows]), min(int(ranks.max()) + 1, MOST_FROM_ONE_ADDRESS)

    def neighbours(self, positions: np.ndarray, addresses: np.ndarray) -> Neighbours:
        """The nearest known features to each position, apart from those at its own address (-1 if it has none)."""
        candidates, tree, most_twins = self._candidates
        distances, found = tree.query(positions, NEIGHBOURS + most_twins, workers=cores())
        rows = candidates[np.minimum(found, len(candidates) - 1)]
        distances[self.addresses[rows] == addresses[:, None]] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]
        return Neighbours(np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1))

    @cached_property
    def own_neighbours(self) -> Neighbours:
        return self.neighbours(self.inputs.positions, self.addresses)
