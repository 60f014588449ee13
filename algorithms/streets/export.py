"""A street network as GraphML that OSMnx loads."""

from __future__ import annotations

import networkx as nx
import shapely

from ..data import Features, Result
from ..graphs import graphml
from .network import build_network
from .options import JoiningOptions, NetworkOptions


def export_streets(
    features: Features, options: NetworkOptions = NetworkOptions(), joining: JoiningOptions = JoiningOptions()
) -> Result:
    """Each segment is an edge each way, and nodes have the numbers that `streetgraph` gives. OSMnx wants text."""
    network, graph = build_network(features, options, joining), nx.MultiDiGraph(simplified="True")
    for number, ((x, y), streets) in enumerate(
        zip(network.ground.wrap(network.xy).tolist(), network.streets.tolist()), 1
    ):
        graph.add_node(number, x=str(x), y=str(y), street_count=str(streets))
    lines = network.lines()
    courses = zip(*(shapely.to_wkt(each, rounding_precision=-1) for each in (lines, shapely.reverse(lines))))
    for number, (ends, length, both) in enumerate(
        zip((network.ends + 1).tolist(), network.lengths.tolist(), courses), 1
    ):
        for backward, course in enumerate(both):
            # OSMnx pairs the two directions of a street by their osmid.
            graph.add_edge(
                ends[backward],
                ends[1 - backward],
                osmid=str(number),
                oneway="False",
                length=str(length),
                geometry=course,
            )
    return Result(files={"OUTPUT": graphml.write(graph, features.crs)}, figures={"LINKS": graph.number_of_edges()})
