"""The one graph type."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .lag import lag


@dataclass(frozen=True)
class Graph:
    """Directed, weighted links between areas, stored as a compressed sparse row (CSR) matrix is.

    A link's source is the area that takes in its target's values. Make a graph with `graph_of`, `from_networkx`,
    `from_pyg`, or the methods `from_scipy` and `from_links`.

    Attributes
    ----------
    starts, targets : numpy.ndarray
        Area i's neighbours are ``targets[starts[i]:starts[i + 1]]``, in ascending order. No area is listed twice,
        or among its own neighbours.
    weights : numpy.ndarray
        The weight of each link.
    own_weights : numpy.ndarray or None
        Each area's weight on itself, if the graph came from a weights matrix with a diagonal.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import numpy as np
    >>> chain = sg.Graph.from_links(3, np.array([0, 1]), np.array([1, 2]), both_ways=True)
    >>> chain.degrees.tolist()
    [1, 2, 1]
    >>> chain.lag(np.array([10.0, 20.0, 40.0])).tolist()
    [20.0, 25.0, 20.0]
    """

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    own_weights: np.ndarray | None = None

    @classmethod
    def from_scipy(cls, matrix: sparse.sparray) -> Graph:
        """From a square matrix whose row is the source. The diagonal and zeros are dropped, and repeats summed."""
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        if rows.diagonal().any():
            rows.setdiag(0)
        rows.eliminate_zeros()
        return cls._from_rows(rows)

    @classmethod
    def from_links(cls, count: int, sources: np.ndarray, targets: np.ndarray, *, both_ways: bool = False) -> Graph:
        """Links of weight 1 among `count` areas."""
        if both_ways:
            sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        return cls.from_scipy(sparse.coo_array((sources != targets, (sources, targets)), (count, count)).tocsr())

    @classmethod
    def from_weights(cls, count: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Graph:
        """From the entries of a weights matrix. Links of weight 0 and the diagonal are kept, and repeats summed."""
        own = sources == targets
        rows = sparse.coo_array((weights[~own], (sources[~own], targets[~own])), (count, count), dtype=float).tocsr()
        return cls._from_rows(rows, np.bincount(sources[own], weights[own], count) if own.any() else None)

    @classmethod
    def _from_rows(cls, rows: sparse.csr_array, own_weights: np.ndarray | None = None) -> Graph:
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data, own_weights)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many neighbours each area has."""
        return np.diff(self.starts)

    @cached_property
    def sources(self) -> np.ndarray:
        """The source of each link."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degrees)

    @property
    def diagonal(self) -> np.ndarray:
        """Each area's weight on itself, which is 0 unless a weights matrix gave it one."""
        return np.zeros(len(self)) if self.own_weights is None else self.own_weights

    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sources, targets and weights that `from_weights` takes, the diagonal's included, in order."""
        own = np.flatnonzero(self.diagonal)
        slots = np.searchsorted(self.sources * np.int64(len(self)) + self.targets, own * (len(self) + 1))
        return (
            np.insert(self.sources, slots, own),
            np.insert(self.targets, slots, own),
            np.insert(self.weights, slots, self.diagonal[own]),
        )

    def to_scipy(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """The adjacency matrix, with no diagonal, and with the links' own weights unless others are given."""
        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        values = self.weights if weights is None else weights
        return sparse.csr_array((values, self.targets, starts), shape=(len(self), len(self)))

    def subgraph(self, areas: np.ndarray) -> Graph:
        """The links among `areas`, which are numbered again in the order given."""
        rows = self.to_scipy()[areas][:, areas].sorted_indices()
        return self._from_rows(rows, None if self.own_weights is None else self.own_weights[areas])

    def _matrix(self, include_self: bool) -> sparse.csr_array:
        return self.to_scipy() + sparse.eye_array(len(self), format="csr") if include_self else self.to_scipy()

    def normalised(self, *, include_self: bool = False, symmetric: bool = False) -> sparse.csr_array:
        """The weights with each row summing to 1, or with `symmetric` as D^-1/2 A D^-1/2. An own link weighs 1."""
        matrix = self._matrix(include_self)
        totals = matrix.sum(axis=1)
        inverse = 1 / np.where(totals > 0, totals, np.inf)
        factors = np.repeat(inverse, np.diff(matrix.indptr))
        if symmetric:
            factors = np.sqrt(factors * inverse[matrix.indices])
        return sparse.csr_array((matrix.data * factors, matrix.indices, matrix.indptr), shape=matrix.shape)

    def lag(self, values: np.ndarray, *, include_self: bool = False) -> np.ndarray:
        """Each area's weighted mean of its neighbours' `values`, which are a column or have a column per variable.

        Missing values are left out. An area with no neighbour's value to take keeps its own. With `include_self`,
        each area counts among its own neighbours, with a weight of 1.
        """
        columns = values.reshape(len(values), -1).astype(np.result_type(values, np.float32), copy=False)
        means = lag(self._matrix(include_self).astype(columns.dtype, copy=False), columns)
        np.copyto(means, columns, where=np.isnan(means))
        return means.reshape(values.shape)

    def thinned(self, neighbours: int) -> Graph:
        """A fixed sample of about that many links for each area, if there are more, weighted to stand for them all.

        A link's chance follows its share of its area's weight, so heavy links are all kept.
        """
        if len(self.targets) <= neighbours * len(self):
            return self
        # Both directions of a link share a fate.
        marks = np.random.default_rng(0).random(len(self), np.float32)
        totals = np.maximum(self.to_scipy().sum(axis=1), 1e-200)
        shares = neighbours * self.weights / np.minimum(totals[self.sources], totals[self.targets])
        chances = np.clip(shares, 1e-30, 1).astype(np.float32)
        kept = (marks[self.sources] + marks[self.targets]) % 1 < chances
        return Graph.from_scipy(self.to_scipy(self.weights * kept / chances))

    def unweighted(self) -> Graph:
        """The same links between areas, each with a weight of 1."""
        return self if (self.weights == 1).all() else replace(self, weights=np.ones(len(self.targets)))

    @cached_property
    def components(self) -> int:
        """How many connected pieces there are, ignoring direction. An island is one."""
        return int(sparse.csgraph.connected_components(self.to_scipy(), directed=False)[0])


AMPLE_NEIGHBOURS = 24
"""Enough to tell what surrounds an area. Work that is repeated many times thins a denser graph to this."""


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
