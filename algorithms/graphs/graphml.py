"""GraphML through NetworkX, with the conventions of OSMnx: nodes have x and y, and the graph has a crs."""

from __future__ import annotations

import ast
import io
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyproj
import shapely

from ..runtime.feedback import InputError
from ..tables.arrays import shapes_of
from ..tables.data import Columns, Table
from .formats import LinkList
from .graph import Graph
from .interchange import to_networkx
from .places import Places


def read(path: Path) -> nx.Graph:
    try:
        return nx.read_graphml(path)
    except (SyntaxError, nx.NetworkXError, ValueError, KeyError) as error:  # XML's ParseError is a SyntaxError
        raise InputError(f"'{path.name}' can't be read as GraphML: {error}. Export it again.") from error


def write(network: nx.Graph, crs: str) -> bytes:
    if crs:
        network.graph["crs"] = ":".join(pyproj.CRS(crs).to_authority() or [crs])
    nx.write_graphml(network, stream := io.BytesIO())
    return stream.getvalue()


def write_places(graph: Graph, ids: list[str], places: Places, crs: str) -> bytes:
    """`graph` is among the layer's rows."""
    network = to_networkx(graph, ids)
    for row, (x, y) in zip(places.rows.tolist(), places.ground.wrap(places.anchors()).tolist()):
        network.nodes[ids[row]].update(x=x, y=y)
    return write(network, crs)


def _floats(values: list[Any], what: str) -> np.ndarray:
    try:
        return np.array(values, float)
    except ValueError as error:
        raise InputError(f"The GraphML file's {what} aren't all numbers: {error}.") from error


def as_links(network: nx.Graph) -> LinkList:
    edges = list((network if network.is_directed() else network.to_directed()).edges(data="weight", default=1))
    sources, targets, weights = ([edge[part] for edge in edges] for part in range(3))
    return LinkList(len(network), list(network), sources, targets, _floats(weights, "weights"))


def as_lines(network: nx.Graph) -> Table | None:
    """A line for each edge, with all its attributes; None unless every node has coordinates."""
    if not network.number_of_edges() or not all("x" in node and "y" in node for node in network.nodes.values()):
        return None
    edges = list((network if network.is_directed() else network.to_directed()).edges(data=True))
    ends = [[[network.nodes[node][axis] for axis in "xy"] for node in edge[:2]] for edge in edges]
    drawn = shapely.from_wkt(np.array([values.get("geometry") for *_, values in edges], object), on_invalid="ignore")
    lines = np.where(shapely.get_type_id(drawn) == 1, drawn, shapely.linestrings(_floats(ends, "coordinates")))
    columns: Columns = {name: np.array([edge[end] for edge in edges]) for end, name in enumerate(("source", "target"))}
    for name in dict.fromkeys(key for *_, values in edges for key in values if key not in ("geometry", *columns)):
        found = [values.get(name) for *_, values in edges]
        # OSMnx writes everything as text.
        if name in ("weight", "length", "travel_time", "speed_kph") or all(
            isinstance(v, (float, type(None))) for v in found
        ):
            columns[name] = _floats(found, f"values of '{name}'")
        else:
            columns[name] = np.array(["" if value is None else str(value) for value in found])
    return Table(columns, geometry="LineString", shapes=shapes_of(lines), crs=_crs(network.graph.get("crs", "")))


def _crs(text: str) -> str:
    """The WKT of a graph's CRS. Early versions of OSMnx wrote it as a dictionary, such as {'init': 'epsg:4326'}."""
    try:
        given = ast.literal_eval(text) if str(text).startswith("{'") else text
        if isinstance(given, dict):
            given = given.get("init", given)
        return pyproj.CRS(given).to_wkt() if given else ""
    except (pyproj.exceptions.CRSError, SyntaxError, ValueError) as error:
        raise InputError(f"The GraphML file's CRS can't be read: {error}") from error
