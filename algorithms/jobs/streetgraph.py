"""The job of `streetgraph`."""

from __future__ import annotations

from ..streets.network import build_network
from ..streets.networkoptions import JoiningOptions, NetworkOptions
from ..tables.data import Features, Result


def street_graph(
    features: Features, options: NetworkOptions = NetworkOptions(), joining: JoiningOptions = JoiningOptions()
) -> Result:
    """The job behind `streetgraph`."""
    network = build_network(features, options, joining)
    return Result(
        tables={"JUNCTIONS": network.junction_table({}), "SEGMENTS": network.segment_table()},
        figures={"JUNCTION_COUNT": len(network), "SEGMENT_COUNT": len(network.ends)},
    )
