"""Spatial lags, and the job behind `spatiallag`."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..runtime.feedback import log
from ..runtime.limits import require_memory
from .graph import Graph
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
    if weights == "Edges":
        return graph
    if weights == "Binary":
        if (graph.weights != 1).any():
            log.info("Every link counts alike. To use your edges' own weights, set WEIGHTS to Edges.")
        return graph.unweighted()
    places.ground.require_metres("weighting by inverse distance")
    metres = places.ground.metres(
        np.linalg.norm(places.positions[graph.sources] - places.positions[graph.targets], axis=1)
    )
    # Features in one place count as the nearest of the rest do, and not infinitely.
    return Graph(
        graph.starts,
        graph.targets,
        1 / np.maximum(metres, metres[metres > 0].min(initial=np.inf) if metres.any() else 1),
    )


def _with_self(graph: Graph, weights: str) -> sparse.csr_array:
    """An area weighs 1, or under inverse distance as much as its nearest neighbour."""
    matrix, own = graph.to_scipy(), np.ones(len(graph))
    if weights == "Inverse distance":
        own = np.where(graph.degrees > 0, matrix.max(axis=1).toarray().ravel(), 1)
    return matrix + sparse.diags_array(own, format="csr")


def lag(matrix: sparse.csr_array, values: np.ndarray, statistic: str) -> np.ndarray:
    """The statistic of each column over each row's neighbours, leaving out missing values. NaN where none is left."""
    known = ~np.isnan(values)
    filled, totals = np.where(known, values, 0), matrix @ known.astype(float)
    totals[totals == 0] = np.nan
    if statistic in ("Minimum", "Maximum"):
        pick, found = np.fmin if statistic == "Minimum" else np.fmax, np.full(values.shape, np.nan)
        linked = np.diff(matrix.indptr) > 0
        for column in range(values.shape[1] if linked.any() else 0):
            found[linked, column] = pick.reduceat(values[matrix.indices, column], matrix.indptr[:-1][linked])
        return found
    if statistic == "GCN":
        return (matrix @ (filled / np.sqrt(np.nan_to_num(totals, nan=1)))) / np.sqrt(totals)
    if statistic == "Standard deviation":
        centred = np.where(known, values - np.nanmean(values, axis=0), 0)
        squares = matrix @ centred**2 - (matrix @ centred) ** 2 / totals
        # With equal weights this is n - 1: the sample's standard deviation.
        freedom = totals - (matrix.power(2) @ known.astype(float)) / totals
        return np.sqrt(np.maximum(squares, 0) / np.where(freedom > 1e-9 * totals, freedom, np.nan))
    return (matrix @ filled) / (totals if statistic == "Mean" else np.where(np.isnan(totals), np.nan, 1))
