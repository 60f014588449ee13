"""The one graph type."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Graph:
    """Directed, weighted links in CSR form, with no repeats and no self-links.

    A link's source is the area that takes in its target's values. Area i's targets are
    `targets[starts[i]:starts[i + 1]]`, in ascending order.
    """

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_scipy(cls, matrix: sparse.sparray) -> Graph:
        """From a square matrix whose row is the source. The diagonal and zeros are dropped, and repeats summed."""
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        if rows.diagonal().any():
            rows.setdiag(0)
        rows.eliminate_zeros()
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data)

    @classmethod
    def from_links(cls, count: int, sources: np.ndarray, targets: np.ndarray, *, both_ways: bool = False) -> Graph:
        """Links of weight 1 among `count` areas."""
        if both_ways:
            sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        return cls.from_scipy(sparse.coo_array((sources != targets, (sources, targets)), (count, count)).tocsr())

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def sources(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.degrees)

    def to_scipy(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """The adjacency matrix, with the links' own weights unless others are given."""
        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        values = self.weights if weights is None else weights
        return sparse.csr_array((values, self.targets, starts), shape=(len(self), len(self)))

    def subgraph(self, areas: np.ndarray) -> Graph:
        """The links among `areas`, which are numbered again in the order given."""
        return Graph.from_scipy(self.to_scipy()[areas][:, areas])

    def normalised(self, *, include_self: bool = False, symmetric: bool = False) -> sparse.csr_array:
        """The weights with each row summing to 1, or with `symmetric` as D^-1/2 A D^-1/2. An own link weighs 1."""
        matrix = self.to_scipy()
        if include_self:
            matrix = matrix + sparse.eye_array(len(self), format="csr")
        totals = matrix.sum(axis=1)
        inverse = 1 / np.where(totals > 0, totals, np.inf)
        factors = np.repeat(inverse, np.diff(matrix.indptr))
        if symmetric:
            factors = np.sqrt(factors * inverse[matrix.indices])
        return sparse.csr_array((matrix.data * factors, matrix.indices, matrix.indptr), shape=matrix.shape)

    def thinned(self, neighbours: int) -> Graph:
        """A fixed sample of about that many links for each area, if there are more, weighted to stand for them all."""
        if len(self.targets) <= neighbours * len(self):
            return self
        # Both directions of a link share a fate.
        marks = np.random.default_rng(0).random(len(self), np.float32)
        chances = np.minimum(neighbours / np.maximum(self.degrees, 1), 1).astype(np.float32)
        chances = np.maximum(chances[self.sources], chances[self.targets])
        kept = (marks[self.sources] + marks[self.targets]) % 1 < chances
        return Graph.from_scipy(self.to_scipy(self.weights * kept / chances))

    def unweighted(self) -> Graph:
        return self if (self.weights == 1).all() else Graph(self.starts, self.targets, np.ones(len(self.targets)))

    def lag(self, values: np.ndarray) -> np.ndarray:
        """Each area's weighted mean of its neighbours' rows of `values`. An island keeps its own."""
        means = self.normalised().astype(values.dtype) @ values
        means[self.degrees == 0] = values[self.degrees == 0]
        return means

    @cached_property
    def components(self) -> int:
        """How many connected pieces there are, ignoring direction. An island is one."""
        return int(sparse.csgraph.connected_components(self.to_scipy(), directed=False)[0])


AMPLE_NEIGHBOURS = 24
"""Enough to tell what surrounds an area. Work that is repeated many times thins a denser graph to this."""


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
