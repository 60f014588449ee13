"""cityseer's local centralities, as a peer. It is fetched for the run, without the GIS stack that it asks for."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable

import shapely

from ..algorithms.streets.network import StreetNetwork
from .layers import scratch

CITYSEER = "cityseer==5.8.0"


def cityseer(network: StreetNetwork, radius: int) -> Callable[[], object]:
    """Its closeness and betweenness within `radius` metres, on the same network once it has loaded that."""
    folder = str(scratch() / "cityseer")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, CITYSEER], check=True
    )
    sys.path.append(folder)
    from cityseer import rustalgos

    theirs, scale = rustalgos.graph.NetworkStructure(), network.ground.scale()
    for junction, (x, y) in enumerate(network.xy * scale):
        theirs.add_street_node(junction, x, y, True, 1.0)
    lines = shapely.transform(network.lines(), lambda xy: xy * scale)
    for segment, ((start, end), line) in enumerate(zip(network.ends.tolist(), lines)):
        theirs.add_street_edge(start, end, segment, start, end, line.wkt)
        theirs.add_street_edge(end, start, segment, end, start, line.reverse().wkt)
    theirs.build_edge_rtree()
    measures = {"closeness_exprs": [("density", "1"), ("farness", "c")], "betweenness_exprs": [("betweenness", "1")]}
    return lambda: theirs.centrality_shortest(distances=[radius], compute_cycles=False, pbar_disabled=True, **measures)
