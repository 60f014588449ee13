"""The job of `spatiallag`."""

from __future__ import annotations

import numpy as np

from ..graphs.build import build
from ..graphs.lag import _with_self, higher_order, lag, weighted
from ..graphs.options import Edges, LagOptions
from ..graphs.places import Places
from ..runtime.feedback import InputError
from ..tables.data import Features, Grades, Result, Table, spread
from ..tables.palettes import SEQUENTIAL
from ..tables.variables import require_values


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
