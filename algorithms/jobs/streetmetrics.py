"""The job of `streetmetrics`."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..runtime.feedback import stage
from ..streets.extent import near_edge, studied, study_outline
from ..streets.measures import TITLES, all_measures, local_measures
from ..streets.network import build_network
from ..streets.networkoptions import MetricsOptions
from ..tables.data import Features, Grades, Result, spread
from ..tables.palettes import SEQUENTIAL

ALIASES = TITLES | {"near_edge": "Near the edge of the data"}


def street_metrics(
    features: Features, options: MetricsOptions = MetricsOptions(), *, study_area: Features | None = None
) -> Result:
    """Measure the street network around every junction.

    A junction's ego-graph is the part of the network within a radius of it, along the streets. Each gets OSMnx's
    basic statistics, its share of dead ends and its orientation entropy. Closeness and betweenness are given both
    within the ego-graph and across the whole network.

    Parameters
    ----------
    features : Features
        Street centre lines, from `layer`.
    options : MetricsOptions, optional
        The radii, and how the lines become a network.
    study_area : Features, optional
        Polygons. Junctions outside them count as neighbours, and get no measures of their own.

    Returns
    -------
    Result
        The table ``JUNCTIONS`` has a point for each junction and a column for each measure; those of a further
        radius end in that radius. ``near_edge`` marks ego-graphs that reach the edge of the data. The figures are
        ``JUNCTION_COUNT`` and ``NEAR_EDGE``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> arms = shapely.linestrings([[(0, 0), end] for end in [(0, 100), (100, 0), (-300, 0)]])
    >>> result = sg.street_metrics(sg.layer(arms, "EPSG:27700"), sg.MetricsOptions.of(radii="150"))
    >>> columns = result.tables["JUNCTIONS"].columns
    >>> sorted(columns["n"].tolist()), sorted(columns["n_150"].tolist())
    ([4, 4, 4, 4], [1, 2, 2, 3])
    """
    network = build_network(features, options.network, options.joining)
    centres = studied(network, study_outline(features, study_area) if study_area else None)
    share = 1 / (1 + len(options.further_radii))
    with stage(0, share):
        columns = all_measures(features, network, centres, options.radius, options.paths)
    columns["near_edge"] = near_edge(network, options.radius)[centres]
    aliases = dict(ALIASES)
    for turn, radius in enumerate(options.further_radii, 1):
        with stage(turn * share, (turn + 1) * share):
            local = local_measures(features, network, centres, radius, options.paths)
        local["near_edge"] = near_edge(network, radius)[centres]
        columns |= {f"{name}_{radius}": values for name, values in local.items()}
        aliases |= {f"{name}_{radius}": f"{ALIASES[name]}, within {radius:,} m" for name in local}

    table = network.junction_table(spread(columns, centres, len(network)))
    breaks = np.quantile(columns["intersection_count"], [0.2, 0.4, 0.6, 0.8]).round().tolist()
    style = Grades(["intersection_count"], [breaks], list(SEQUENTIAL))
    table = dataclasses.replace(table, aliases=table.aliases | aliases, style=style)
    figures = {"JUNCTION_COUNT": len(network), "NEAR_EDGE": int(columns["near_edge"].sum())}
    return Result({"JUNCTIONS": table}, figures={**figures})
