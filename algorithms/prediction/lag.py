"""Spatial lags, and the job behind `spatiallag`."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..data import Features, Grades, Result, Table, spread
from ..feedback import InputError, log
from ..geodemographics.variables import require_values
from ..graphs.build import build
from ..graphs.graph import Graph
from ..graphs.options import Edges
from ..graphs.places import Places
from ..limits import require_memory
from ..palettes import SEQUENTIAL
from .options import LagOptions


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


def spatial_lag(features: Features, options: LagOptions = LagOptions(), *, edges: Edges | None = None) -> Result:
    """The lag of each of the layer's numbers."""
    links, names, places = options.links, list(features.numbers), Places.of(features)
    if links.weights == "Edges" and (edges is None or options.order > 1):
        raise InputError("WEIGHTS can be Edges only with your own EDGES, and at ORDER 1. Choose other weights.")
    values = features.matrix(names, places.rows)
    require_values(values, names, features.name)
    graph = build(features, places, links.graph, edges)
    if options.order > 1:
        graph = higher_order(graph, options.order, lower_orders=options.lower_orders)
    graph = weighted(graph, places, links.weights)
    lags = lag(_with_self(graph, links.weights) if links.include_self else graph.to_scipy(), values, options.statistic)
    columns = {f"lag_{name}": column for name, column in zip(names, lags.T)}
    first = lags[np.isfinite(lags[:, 0]), 0]
    style = (
        Grades([f"lag_{names[0]}"], [np.quantile(first, [0.2, 0.4, 0.6, 0.8]).tolist()], list(SEQUENTIAL))
        if len(first)
        else None
    )
    aliases = {f"lag_{name}": f"Lag of {alias}" for name, alias in features.aliases.items()}
    output = Table(spread(columns, places.rows, len(features)), extends=True, style=style, aliases=aliases)
    return Result({"OUTPUT": output}, figures={"ISLANDS": int((graph.degrees == 0).sum())})
