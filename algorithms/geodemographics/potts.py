"""Finds the classes that minimise each area's cost plus a penalty on each link between different classes.

The solver is sequential tree-reweighted message passing (Kolmogorov 2006). It has no randomness, and it can
resume from its last messages when the costs or the penalty have changed a little.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np

from ..graphs.graph import AMPLE_NEIGHBOURS, Graph, ranges
from ..learning.simd import full, least, load, minimum, store
from ..runtime.limits import require_memory

LANES = 8
"""The classes are worked on so many at a time. Spare places are filled with a class that costs `NEVER`."""
NEVER = 1e30
STRETCH = 2**14
"""Areas are put in waves within runs of so many, whose messages stay in the processor's cache."""


class _Links(NamedTuple):
    """The graph, with its areas numbered in the `order` in which a sweep visits them.

    Area i's links run from `starts[i]` to `starts[i + 1]`, and from `middles[i]` they lead to later areas.

    A link and its reverse are one pair, with one weight and one message. Unsigned indices spare the compiled loops a
    check for negative ones.
    """

    order: np.ndarray
    starts: np.ndarray
    middles: np.ndarray
    targets: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray
    shares: np.ndarray


@numba.njit(cache=True, nogil=True)
def _waves(starts: np.ndarray, middles: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each area's wave, which is the one after the last of its earlier neighbours'."""
    waves = np.zeros(len(middles), np.int64)
    for area in range(len(middles)):
        for link in range(starts[area], middles[area]):
            if targets[link] // STRETCH == area // STRETCH:
                waves[area] = max(waves[area], waves[targets[link]] + 1)
    return waves


def _links_of(graph: Graph, unit: float) -> _Links:
    """A sweep by waves gives just what one in the areas' own order would, and takes a third less time.

    No area in a wave waits for another, and those with as many links come together, which a processor can foresee.
    """
    onward = graph.targets > graph.sources
    later = np.bincount(graph.sources[onward], minlength=len(graph))
    waves = _waves(graph.starts, graph.starts[1:] - later, graph.targets)
    order = np.lexsort([later, graph.degrees, waves, np.arange(len(graph)) // STRETCH])
    later, degrees = later[order], graph.degrees[order]
    links, starts = ranges(graph.starts[order], degrees), np.append(0, np.cumsum(degrees))
    numbers = np.empty(len(links), np.int64)
    numbers[links] = np.cumsum(onward[links]) - 1
    pairs = np.where(onward, numbers, graph.to_scipy(numbers).tocsc().data)
    indices = order, starts, starts[1:] - later, np.argsort(order)[graph.targets[links]], pairs[links]
    factors = graph.weights[links] / unit, 1 / np.maximum(np.maximum(later, degrees - later), 1)
    return _Links(*(each.astype(np.uint32) for each in indices), *(each.astype(np.float32) for each in factors))


@numba.njit(cache=True, nogil=True)
def _padded(costs: np.ndarray, order: np.ndarray, width: int) -> np.ndarray:
    padded = np.full((len(costs), width), NEVER, np.float32)
    for area in range(len(costs)):
        for label in range(costs.shape[1]):
            padded[area, label] = costs[order[area], label]
    return padded.reshape(-1)


@numba.njit(inline="always")
def _pass_messages(
    links: _Links, width: int, penalty: float, costs: np.ndarray, messages: np.ndarray, rounds: int
) -> None:
    """Each area hears all its neighbours, and answers those that the sweep has yet to reach."""
    _, starts, middles, _, pairs, weights, shares = links
    count = len(middles)
    belief = np.empty(width, np.float32)
    for sweep in range(2 * rounds):
        forward = sweep % 2 == 0
        for step in range(count):
            area = np.uint32(step if forward else count - 1 - step)
            start, middle, end = starts[area], middles[area], starts[area + 1]
            for part in range(0, width, LANES):
                heard = load(costs, area * width + part, LANES)
                for link in range(start, end):
                    heard = heard + load(messages, pairs[link] * width + part, LANES)
                store(belief, part, heard * full(shares[area], LANES))
            for link in range(middle if forward else start, end if forward else middle):
                place, lowest = pairs[link] * width, full(NEVER, LANES)
                for part in range(0, width, LANES):
                    lowest = minimum(lowest, load(belief, part, LANES) - load(messages, place + part, LANES))
                lowest, most = full(least(lowest), LANES), full(weights[link] * np.float32(penalty), LANES)
                for part in range(0, width, LANES):
                    answer = load(belief, part, LANES) - load(messages, place + part, LANES) - lowest
                    store(messages, place + part, minimum(answer, most))


@numba.njit(inline="always")
def _choose(
    links: _Links, width: int, penalty: float, costs: np.ndarray, messages: np.ndarray, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Label the areas in turn, hearing unlabelled neighbours by their messages; then sweep until none would move.

    Returns the labels, and each area's costs as they were when it last chose.
    """
    _, starts, middles, targets, pairs, weights, _ = links
    count = len(middles)
    labels, final, marks = np.zeros(count, np.uint32), np.empty_like(costs), np.zeros(width * width, np.float32)
    marks[:: width + 1] = 1
    for sweep in range(sweeps):
        changed = False
        for area in range(count):
            end, lowest = starts[area + 1], full(NEVER, LANES)
            labelled = end if sweep else middles[area]
            for part in range(0, width, LANES):
                cost = load(costs, area * width + part, LANES)
                for link in range(starts[area], labelled):
                    reward = full(weights[link] * np.float32(penalty), LANES)
                    cost = cost - reward * load(marks, labels[targets[link]] * width + part, LANES)
                for link in range(labelled, end):
                    cost = cost + load(messages, pairs[link] * width + part, LANES)
                store(final, area * width + part, cost)
                lowest = minimum(cost, lowest)
            best = least(lowest)
            if final[area * width + labels[area]] > best:
                changed = True
                for label in range(width - 1, -1, -1):
                    labels[area] = label if final[area * width + label] == best else labels[area]
        if sweep and not changed:
            break
    return labels, final


@numba.njit(cache=True, nogil=True)
def _solve(
    links: _Links, penalty: float, costs: np.ndarray, messages: np.ndarray, rounds: int, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The branches do the same. In the first two the width is a constant, so the compiler drops the loops over it."""
    width = len(costs) // len(links.order)
    if width == LANES:
        _pass_messages(links, LANES, penalty, costs, messages, rounds)
        return _choose(links, LANES, penalty, costs, messages, sweeps)
    if width == 2 * LANES:
        _pass_messages(links, 2 * LANES, penalty, costs, messages, rounds)
        return _choose(links, 2 * LANES, penalty, costs, messages, sweeps)
    _pass_messages(links, width, penalty, costs, messages, rounds)
    return _choose(links, width, penalty, costs, messages, sweeps)


@numba.njit(cache=True, nogil=True)
def _share(links: _Links, labels: np.ndarray) -> float:
    same = total = 0.0
    for area in range(len(labels)):
        for link in range(links.starts[area], links.middles[area]):
            total += links.weights[link]
            same += links.weights[link] * (labels[links.targets[link]] == labels[area])
    return same / total if total else 1.0


class Potts:
    """A solver for one graph. A link carries the penalty times its weight, or half of that if it runs one way."""

    def __init__(self, graph: Graph) -> None:
        links = graph.thinned(AMPLE_NEIGHBOURS).to_scipy()
        self._graph = both = Graph.from_scipy((links + links.T) / 2)
        self._unit = float(both.weights.mean()) if len(both.weights) else 1.0  # keeps any weights within float32
        self._links = _links_of(both, self._unit)
        self._places = np.argsort(self._links.order)
        self.mean_degree = float(both.weights.sum()) / len(both)
        """The total weight of an average area's links."""

    @cached_property
    def most_degree(self) -> float:
        return float(self._graph.to_scipy().sum(axis=1).max())

    def share(self, labels: np.ndarray) -> float:
        """The share of the links' weight that joins the same class."""
        return _share(self._links, labels.take(self._links.order).astype(np.int32, copy=False))

    def silence(self, classes: int) -> np.ndarray:
        """The messages with which solving starts."""
        pairs, width = len(self._graph.targets) // 2, -(-classes // LANES) * LANES
        require_memory(
            (pairs + 4 * len(self._graph)) * width * 4,
            f"Refining {classes} classes over {2 * pairs:,} links",
            "Use fewer classes or a sparser graph, or turn REFINE off.",
        )
        return np.zeros(pairs * width, np.float32)

    def solve(
        self, costs: np.ndarray, penalty: float, rounds: int, sweeps: int = 1, messages: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Labels, and each area's cost for each class, which after several `sweeps` is given its neighbours' labels.

        Solving resumes from any `messages`, and updates them.
        """
        count, classes = costs.shape
        messages = self.silence(classes) if messages is None else messages
        padded = _padded(np.ascontiguousarray(costs, np.float32), self._links.order, -(-classes // LANES) * LANES)
        labels, final = _solve(self._links, penalty * self._unit, padded, messages, rounds, sweeps)
        return labels.view(np.int32).take(self._places), final.reshape(count, -1).take(self._places, axis=0)[
            :, :classes
        ]
