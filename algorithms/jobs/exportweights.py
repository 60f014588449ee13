"""The jobs of `exportweights`."""

from __future__ import annotations

import networkx as nx
import shapely

from ..graphs import formats, graphml
from ..graphs.build import build, in_row_order, names_of, summary
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..runtime.feedback import log
from ..runtime.limits import require_memory
from ..streets.network import build_network
from ..streets.networkoptions import JoiningOptions, NetworkOptions
from ..tables.data import Features, Result


def export_streets(
    features: Features, options: NetworkOptions = NetworkOptions(), joining: JoiningOptions = JoiningOptions()
) -> Result:
    """A street network as GraphML that OSMnx loads, which wants every attribute as text.

    Each segment is an edge each way, and nodes have the numbers that `street_graph` gives.
    """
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
    figures = {
        "LINKS": graph.number_of_edges(),
        "ISLANDS": 0,
        "COMPONENTS": nx.number_weakly_connected_components(graph),
    }
    return Result(files={"OUTPUT": graphml.write(graph, features.crs)}, figures={**figures})


def export_weights(
    features: Features,
    suffix: str,
    options: GraphOptions = GraphOptions(),
    *,
    edges: Edges | None = None,
    id_field: str = "",
) -> Result:
    """Write a layer's neighbour graph as a weights file.

    Parameters
    ----------
    features : Features
        Polygons, points or lines, from `layer`. Its text column ``"id field"``, if it has one, gives the file's ids.
        Otherwise they are row numbers from 1.
    suffix : {".gal", ".gwt", ".graphml"}
        The format. GAL holds the links and no weights.
    options : GraphOptions, optional
        Which features count as neighbours.
    edges : Edges, optional
        Your own links, in place of a graph built from the geometries.
    id_field : str, optional
        The name that the header of a GAL or GWT file gives for the field of ids.

    Returns
    -------
    Result
        ``files["OUTPUT"]`` holds the file's bytes. The figures are those of `build_graph`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> squares = sg.layer([shapely.box(0, 0, 1, 1), shapely.box(1, 0, 2, 1)])
    >>> sg.export_weights(squares, ".gal").files["OUTPUT"].decode().splitlines()
    ['2', '1 1', '2', '2 1', '1']
    """
    suffix = formats.checked_format(suffix, formats.WRITTEN_FORMATS)
    places = Places.of(features)
    graph = in_row_order(build(features, places, options, edges), places, len(features))
    ids = names_of(features).astype(str).tolist()
    size = len(graph.targets) * (2000 if suffix == ".graphml" else 200)
    require_memory(size, f"Writing {len(graph.targets):,} links", "Use a sparser graph, or GAL.")
    if suffix == ".graphml":
        content = graphml.write_places(graph, ids, places, features.crs)
    else:
        if suffix == ".gal" and (graph.weights != 1).any():
            log.warning("GAL holds no weights, so only the links are written. GWT and GraphML keep them.")
        content = (formats.write_gal if suffix == ".gal" else formats.write_gwt)(graph, ids, features.name, id_field)
    return Result(files={"OUTPUT": content}, figures=summary(graph))
