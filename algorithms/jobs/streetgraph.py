"""The job of `streetgraph`."""

from __future__ import annotations

from ..streets.network import build_network
from ..streets.networkoptions import JoiningOptions, NetworkOptions
from ..tables.data import Features, Result


def street_graph(
    features: Features, options: NetworkOptions = NetworkOptions(), joining: JoiningOptions = JoiningOptions()
) -> Result:
    """Turn street lines into junctions, and the segments between them.

    Parameters
    ----------
    features : Features
        Street centre lines, from `layer`, cut into features in any way. OpenStreetMap's ``highway``, among the
        layer's text, says which lines are streets.
    options : NetworkOptions, optional
        Which lines count, and whether close junctions are merged.
    joining : JoiningOptions, optional
        Where lines are taken to meet.

    Returns
    -------
    Result
        The table ``JUNCTIONS`` has ``node_id`` and the number of ``streets`` that meet there; a dead end is a
        junction of one street. ``SEGMENTS`` has the ``source`` and ``target`` junctions and ``length_m``, in metres
        on the ground. The figures are ``JUNCTION_COUNT`` and ``SEGMENT_COUNT``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> tee = shapely.linestrings([[(0, 0), (200, 0)], [(100, 0), (100, 100)]])
    >>> sg.street_graph(sg.layer(tee, "EPSG:27700")).figures
    {'JUNCTION_COUNT': 4, 'SEGMENT_COUNT': 3}
    """
    network = build_network(features, options, joining)
    return Result(
        tables={"JUNCTIONS": network.junction_table({}), "SEGMENTS": network.segment_table()},
        figures={"JUNCTION_COUNT": len(network), "SEGMENT_COUNT": len(network.ends)},
    )
