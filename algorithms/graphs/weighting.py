"""The weights matrix of a spatial lag: which neighbours count, and how much."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..runtime.feedback import log
from ..runtime.limits import require_memory
from .graph import Graph
from .options import WeightOptions
from .places import Places


def higher_order(graph: Graph, order: int, *, lower_orders: bool) -> Graph:
    """Links to the areas whose shortest path is `order` links long, or with `lower_orders` no longer."""
    step = graph.to_scipy(np.ones(len(graph.targets), bool))
    ring, seen = step, step + sparse.eye_array(len(graph), dtype=bool, format="csr")
    for _ in range(order - 1):
        sample = ring[:: len(graph) // 200 + 1]
        links = (sample @ step).nnz * len(graph) / sample.shape[0]
        require_memory(links * 64, f"Neighbours of order {order}, with {links:,.0f} links or more,", "Lower ORDER.")
        ring = (ring @ step) > seen
        seen = seen + ring
    return Graph.from_scipy(seen if lower_orders else ring)


def weighted(graph: Graph, places: Places, weights: str) -> Graph:
    """The same links, with the `weights` that the user chose."""
    if weights == "Edges":
        return graph
    if weights == "Inverse distance":
        return replace(graph, weights=_inverse_distances(graph, places))
    if (graph.weights != 1).any():
        log.info("Every link counts alike. To use your edges' own weights, set WEIGHTS to Edges.")
    return graph.unweighted()


def weights_matrix(graph: Graph, places: Places, options: WeightOptions) -> sparse.csr_array:
    """A row of weights for each area. An area has a weight of its own if it links to itself, or on request."""
    matrix, own_weights = weighted(graph, places, options.weights).to_scipy(), np.ones(len(graph))
    if options.weights == "Edges":
        own_weights = np.where(graph.diagonal > 0, graph.diagonal, 1)
    elif options.weights == "Inverse distance":  # as much as its nearest neighbour
        own_weights = np.where(graph.degrees > 0, matrix.max(axis=1).toarray().ravel(), 1)
    own_weights *= (graph.diagonal > 0) | options.include_self
    return matrix + sparse.diags_array(own_weights, format="csr") if own_weights.any() else matrix


def _inverse_distances(graph: Graph, places: Places) -> np.ndarray:
    places.ground.require_metres("weighting by inverse distance")
    chords = np.linalg.norm(places.positions[graph.sources] - places.positions[graph.targets], axis=1)
    metres = places.ground.metres(chords)
    # Features in one place count as the nearest of the rest do, and not infinitely.
    return 1 / np.maximum(metres, metres[metres > 0].min() if metres.any() else 1)
