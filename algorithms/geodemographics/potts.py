"""Finds the classes that minimise each area's cost plus a penalty on each link between different classes.

The solver is sequential tree-reweighted message passing (Kolmogorov 2006). It has no randomness, and it can
resume from its last messages when the costs or the penalty have changed a little.
"""

from __future__ import annotations

from functools import cached_property

import numba
import numpy as np

from ..graphs.graph import AMPLE_NEIGHBOURS, Graph
from ..runtime.limits import require_memory
from .scores import same_links


@numba.njit(cache=True, nogil=True, fastmath=True)
def _pass_messages(
    starts: np.ndarray,
    targets: np.ndarray,
    twins: np.ndarray,
    shares: np.ndarray,
    penalties: np.ndarray,
    costs: np.ndarray,
    messages: np.ndarray,
    rounds: int,
) -> None:
    count, classes = costs.shape
    belief = np.empty(classes, np.float32)
    for sweep in range(2 * rounds):
        forward = sweep % 2 == 0
        for step in range(count):
            area = np.uint32(step if forward else count - 1 - step)
            for label in range(classes):
                belief[label] = costs[area, label]
            for link in range(starts[area], starts[area + 1]):
                for label in range(classes):
                    belief[label] += messages[link, label]
            for label in range(classes):
                belief[label] *= shares[area]
            for link in range(starts[area], starts[area + 1]):
                if (targets[link] > area) == forward:
                    least, twin, penalty = np.float32(1e30), twins[link], penalties[link]
                    for label in range(classes):
                        least = min(least, belief[label] - messages[link, label])
                    for label in range(classes):
                        messages[twin, label] = min(belief[label] - messages[link, label] - least, penalty)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _choose(
    starts: np.ndarray,
    targets: np.ndarray,
    penalties: np.ndarray,
    costs: np.ndarray,
    messages: np.ndarray,
    labels: np.ndarray,
    final: np.ndarray,
    sweeps: int,
) -> None:
    """Label the areas in turn, hearing unlabelled neighbours by their messages; then sweep until none would move."""
    count, classes = costs.shape
    for sweep in range(sweeps):
        changed = False
        for area in range(count):
            for label in range(classes):
                final[area, label] = costs[area, label]
            for link in range(starts[area], starts[area + 1]):
                if sweep or targets[link] < area:
                    final[area, labels[targets[link]]] -= penalties[link]
                else:
                    for label in range(classes):
                        final[area, label] += messages[link, label]
            best = labels[area]
            for label in range(classes):
                if final[area, label] < final[area, best]:
                    best, changed = label, True
            labels[area] = best
        if sweep and not changed:
            break


class Potts:
    """A solver for one graph. A link carries the penalty times its weight, or half of that if it runs one way."""

    def __init__(self, graph: Graph, classes: int) -> None:
        links = graph.thinned(AMPLE_NEIGHBOURS).to_scipy()
        both = Graph.from_scipy((links + links.T) / 2)
        require_memory(
            (len(both.targets) + 4 * len(graph)) * classes * 4,
            f"Refining {classes} classes over {len(both.targets):,} links",
            "Use fewer classes or a sparser graph, or turn REFINE off.",
        )
        self._links = both
        # Unsigned indices spare the compiled loops a check for negative ones.
        self._starts, self._targets = both.starts.astype(np.uint32), both.targets.view(np.uint32)
        self._unit = float(both.weights.mean()) if len(both.weights) else 1.0  # keeps any weights within float32
        self._weights = (both.weights / self._unit).astype(np.float32)
        self._twins = both.to_scipy(np.arange(len(both.targets), dtype=np.uint32)).tocsc().data
        later = np.bincount(both.sources[both.targets > both.sources], minlength=len(both))
        self._shares = (1 / np.maximum(np.maximum(later, both.degrees - later), 1)).astype(np.float32)
        self._messages = np.zeros((len(both.targets), classes), np.float32)

    @property
    def mean_degree(self) -> float:
        """The total weight of an average area's links."""
        return float(self._links.weights.sum()) / len(self._links)

    @cached_property
    def most_degree(self) -> float:
        return float(self._links.to_scipy().sum(axis=1).max())

    def share(self, labels: np.ndarray) -> float:
        """The share of the links' weight that joins the same class."""
        return same_links(self._links, labels)

    def forget(self) -> None:
        self._messages[:] = 0

    def solve(self, costs: np.ndarray, penalty: float, rounds: int, sweeps: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Labels, and each area's cost for each class, which after several `sweeps` is given its neighbours' labels."""
        penalties = self._weights * np.float32(penalty * self._unit)
        costs = np.ascontiguousarray(costs, np.float32)
        _pass_messages(self._starts, self._targets, self._twins, self._shares, penalties, costs, self._messages, rounds)
        labels, final = np.zeros(len(costs), np.int32), np.empty_like(costs)
        _choose(self._starts, self._targets, penalties, costs, self._messages, labels, final, sweeps)
        return labels, final
