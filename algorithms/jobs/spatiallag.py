"""The job of `spatiallag`."""

from __future__ import annotations

import numpy as np

from ..graphs.build import build
from ..graphs.lag import lag
from ..graphs.options import Edges, LagOptions
from ..graphs.places import Places
from ..graphs.weighting import higher_order, weights_matrix
from ..runtime.feedback import InputError
from ..tables.data import Features, Grades, Result, Table, spread
from ..tables.palettes import SEQUENTIAL
from ..tables.variables import require_values


def spatial_lag(features: Features, options: LagOptions = LagOptions(), *, edges: Edges | None = None) -> Result:
    """Give each feature the mean, or another statistic, of its neighbours' values.

    Parameters
    ----------
    features : Features
        Polygons, points or lines, from `layer`. Each of its numbers is lagged.
    options : LagOptions, optional
        The graph, the weights and the statistic.
    edges : Edges, optional
        Your own links, in place of a graph built from the geometries. `with_graph` makes them.

    Returns
    -------
    Result
        The table ``OUTPUT`` has a column ``lag_<name>`` for each variable, in the layer's own order. Neighbours with
        no value are left out, and a feature with none left gets NaN. The figure ``ISLANDS`` counts the features
        that have no neighbour.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = [shapely.box(x, 0, x + 1, 1) for x in range(3)]
    >>> result = sg.spatial_lag(sg.layer(squares, numbers={"rent": [10, 20, 40]}))
    >>> result.tables["OUTPUT"].columns["lag_rent"].tolist()
    [20.0, 25.0, 20.0]
    """
    links, names, places = options.links, list(features.numbers), Places.of(features)
    if links.weights == "Edges" and (edges is None or options.order > 1):
        raise InputError("WEIGHTS can be Edges only with your own EDGES, and at ORDER 1. Choose other weights.")
    values = features.matrix(names, places.rows)
    require_values(values, names, features.name)
    graph = build(features, places, links.graph, edges)
    if options.order > 1:
        graph = higher_order(graph, options.order, lower_orders=options.lower_orders)
    lags = lag(weights_matrix(graph, places, links), values, options.statistic)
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
