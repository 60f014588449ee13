"""Closeness and betweenness, as NetworkX defines them, from one run of Brandes's (2001) algorithm."""

from __future__ import annotations

import numba
import numpy as np
from scipy import sparse

from ..graphs.graph import Graph
from ..graphs.pieces import first_equal
from ..runtime.feedback import log
from ..runtime.threads import in_parallel
from .egos import pop, push

SAMPLED_SOURCES = 2000


@numba.njit(cache=True, nogil=True)
def _brandes(
    starts: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    in_hops: bool,
    sources: np.ndarray,
    weights: np.ndarray,
    farness: np.ndarray,
    between: np.ndarray,
) -> None:
    """Add each source's distances to `farness`, and its dependencies to `between`, times its weight."""
    count = len(farness)
    distance, paths, credit = np.full(count, np.inf), np.full(count, 0.0), np.full(count, 0.0)
    order, steps = np.empty(count, np.uint32), np.empty((len(targets), 2), np.uint32)
    keys, items = np.empty(len(targets) + 1), np.empty(len(targets) + 1, np.uint32)
    for turn in range(len(sources)):
        source = sources[turn]
        distance[source], paths[source], order[0], keys[0], items[0] = 0.0, 1.0, source, 0.0, source
        done, waiting, taken = 0, 1, 0
        while waiting:
            waiting -= 1
            if not in_hops:
                key, order[done] = keys[0], items[0]
                pop(keys, items, waiting)
                if key > distance[order[done]]:
                    continue
            node = order[done]
            done += 1
            for link in range(starts[node], starts[node + 1]):
                other, reach = targets[link], distance[node] + (1.0 if in_hops else lengths[link])
                if reach < distance[other]:
                    distance[other], paths[other] = reach, 0.0
                    if in_hops:
                        order[done + waiting] = other
                    else:
                        push(keys, items, waiting, reach, other)
                    waiting += 1
                if reach == distance[other]:
                    paths[other] += paths[node]
                    steps[taken, 0], steps[taken, 1] = node, link
                    taken += 1
        for step in range(taken - 1, -1, -1):
            node, link = steps[step, 0], steps[step, 1]
            other = targets[link]
            if in_hops or distance[node] + lengths[link] == distance[other]:
                credit[node] += paths[node] / paths[other] * (1 + credit[other])
        credit[source] = 0.0
        for place in range(done):
            node = order[place]
            farness[node] += distance[node] * weights[turn]
            between[node] += credit[node] * weights[turn]
            distance[node], credit[node] = np.inf, 0.0


def simple_graph(count: int, ends: np.ndarray, lengths: np.ndarray) -> Graph:
    """Segments as links both ways, with no loops, and only the shortest of any that run in parallel."""
    low, high = ends.min(axis=1).astype(np.int64), ends.max(axis=1)
    firsts = first_equal(low, high)
    shortest = lengths.copy()
    np.minimum.at(shortest, firsts, lengths)
    keep = (firsts == np.arange(len(firsts))) & (low != high)
    one_way = sparse.coo_array((np.maximum(shortest[keep], 1e-6), (low[keep], high[keep])), shape=(count, count))
    return Graph.from_scipy(one_way + one_way.T)


def path_sums(graph: Graph, sources: np.ndarray, weights: np.ndarray, *, in_hops: bool) -> np.ndarray:
    """Two rows: each node's summed distance from the `sources`, and their shortest paths that pass through it."""
    starts, targets = graph.starts.astype(np.uint32), graph.targets.view(np.uint32)

    def share(turns: np.ndarray) -> np.ndarray:
        sums = np.zeros((2, len(graph)))
        _brandes(starts, targets, graph.weights, in_hops, sources[turns], weights[turns], *sums)
        return sums

    # A fixed number of shares, so that the sums round alike on every machine.
    return np.sum(in_parallel(share, np.array_split(np.arange(len(sources)), 16)), axis=0)


def normalise(sums: np.ndarray, reachable: np.ndarray, count: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Closeness (Wasserman and Faust's, for graphs in pieces) and betweenness, in graphs of `count` nodes."""
    closeness = (reachable - 1) ** 2 / np.maximum(count - 1, 1) / np.where(sums[0] > 0, sums[0], np.inf)
    return closeness, sums[1] / np.maximum((count - 1.0) * (count - 2), 1)


def centrality(graph: Graph, *, in_hops: bool, exact_up_to: int) -> tuple[np.ndarray, np.ndarray]:
    """Closeness and betweenness of every node. A piece of more than `exact_up_to` nodes is measured from a sample."""
    pieces = sparse.csgraph.connected_components(graph.to_scipy(), directed=False)[1]
    sizes = np.bincount(pieces)
    weights = np.ones(len(graph))
    for piece in np.flatnonzero(sizes > max(exact_up_to, SAMPLED_SOURCES)):
        # Nodes are in order of location, so an even stride spreads the sample over the map.
        nodes = np.flatnonzero(pieces == piece)
        weights[nodes] = 0
        picks = ((np.arange(SAMPLED_SOURCES) + 0.5) * len(nodes) / SAMPLED_SOURCES).astype(int)
        weights[nodes[picks]] = len(nodes) / SAMPLED_SOURCES
        log.info(
            f"City-wide centrality is estimated from {SAMPLED_SOURCES:,} of {len(nodes):,} connected junctions, "
            f"since they are more than {exact_up_to:,} (EXACT_UP_TO)."
        )
    sources = np.flatnonzero(weights)
    sums = path_sums(graph, sources, weights[sources], in_hops=in_hops)
    return normalise(sums, sizes[pieces], len(graph))
