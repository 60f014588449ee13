"""The job behind `streetmetrics`."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..streets.extent import near_edge, studied, study_outline
from ..streets.measures import TITLES, all_measures
from ..streets.network import build_network
from ..streets.options import MetricsOptions
from ..tables.data import Features, Grades, Result, spread
from ..tables.palettes import SEQUENTIAL


def street_metrics(
    features: Features, options: MetricsOptions = MetricsOptions(), *, study_area: Features | None = None
) -> Result:
    """The classic measures of every junction and its ego-graph."""
    network = build_network(features, options.network, options.joining)
    centres = studied(network, study_outline(features, study_area) if study_area else None)
    measures = all_measures(features, network, centres, options.radius, options.paths)
    edge = near_edge(network, options.radius)[centres]
    table = network.junction_table(spread(measures | {"near_edge": edge}, centres, len(network)))
    breaks = np.quantile(measures["intersection_count"], [0.2, 0.4, 0.6, 0.8]).round().tolist()
    table = dataclasses.replace(table, aliases=TITLES, style=Grades(["intersection_count"], [breaks], list(SEQUENTIAL)))
    return Result({"JUNCTIONS": table}, figures={"JUNCTION_COUNT": len(network), "NEAR_EDGE": int(edge.sum())})
