"""Each step's computation beside the libraries that do the same, from geometries in memory."""

from __future__ import annotations

import bz2
import tracemalloc
from collections.abc import Callable, Iterator

import geopandas
import igraph
import libpysal
import networkx as nx
import numpy as np
import osmnx as ox
import pygeoda
import torch

from .. import algorithms as sg
from ..algorithms.graphs.build import build
from ..algorithms.graphs.places import Places
from ..algorithms.graphs.study import Study
from ..algorithms.streets.centrality import centrality, simple_graph
from ..algorithms.streets.designs import load_model
from ..algorithms.streets.egomodel import embed_junctions
from ..algorithms.streets.egos import ego_graphs
from ..algorithms.streets.inputs import Inputs
from ..algorithms.streets.measures import Form
from ..algorithms.streets.network import build_network
from . import gae_recipe, lloyd
from .layers import read, reference, scratch
from .local_centrality import cityseer
from .measure import one_thread, ratio, seconds, table

Case = tuple[str, Callable[[], object], str, float]
"""The work, our way of doing it, the peer, and the peer's seconds."""


def _graphs() -> Iterator[Case]:
    """Both sides start from parsed polygons in the national grid."""
    frame = geopandas.read_file(reference("london_oa_2011"), columns=[]).to_crs(27700)
    features, peer = sg.layer(frame.geometry, frame.crs), libpysal.graph.Graph

    def ours(**settings: object) -> Callable[[], object]:
        return lambda: build(features, Places.at(features, frame.geometry.to_numpy()), sg.GraphOptions.of(**settings))

    yield (
        "Queen, `london_oa_2011`",
        ours(graph="Queen"),
        "libpysal",
        seconds(lambda: peer.build_contiguity(frame, rook=False)),
    )
    yield (
        "the same",
        ours(graph="Queen"),
        "pygeoda, with its loading",
        seconds(lambda: pygeoda.queen_weights(pygeoda.open(frame))),
    )
    loaded = pygeoda.open(frame)
    yield "the same", ours(graph="Queen"), "pygeoda, once loaded", seconds(lambda: pygeoda.queen_weights(loaded))
    yield "KNN8", ours(graph="KNN"), "libpysal", seconds(lambda: peer.build_knn(frame.centroid, 8))
    band = seconds(lambda: peer.build_distance_band(frame.centroid, 2099), 1)
    yield "the 2,099 m band", ours(graph="Distance", distance=2099.0), "libpysal", band


def _classes() -> Iterator[Case]:
    """Each side takes as few starts as bring it to the same sum of squares. Our default takes more, for a margin."""
    z = Study.of(read(reference("london_2021_rates"), numbers="ts")).z_scores
    mine = lloyd.starts_needed(lloyd.own_route, z)
    for route, peer in ((lloyd.reduced_route, "on 32 components"), (lloyd.plain_route, "on the whole table")):
        theirs = lloyd.starts_needed(route, z)
        yield (
            f"k-means at equal inertia, `london_2021_rates`, {mine} starts",
            lambda: lloyd.own_route(z, mine, 0),
            f"scikit-learn, {theirs} starts {peer}",
            seconds(lambda route=route, theirs=theirs: route(z, theirs, 0)),
        )


def _streets() -> Iterator[Case]:
    city, xml = read(reference("columbus"), text=["highway"]), scratch() / "columbus.osm"
    with bz2.open(reference("columbus_roads")) as source:
        xml.write_bytes(source.read())
    whole = seconds(lambda: ox.graph_from_xml(xml, retain_all=True), 1)
    parsing = seconds(lambda: ox._osm_xml._overpass_json_from_xml(xml, "utf-8"), 1)
    yield "street graph, `columbus`", lambda: build_network(city), "OSMnx, less its XML parsing", whole - parsing

    network, graph, model, encoder = (
        build_network(city),
        gae_recipe.street_network(city),
        load_model("Paper"),
        gae_recipe.Encoder(),
    )
    everyone, ours, design = np.arange(len(network)), model.encoder(torch.device("cpu")), model.design
    loop = seconds(lambda: gae_recipe.embed(graph, encoder, list(graph)), 1)
    yield (
        "embedding every junction",
        lambda: embed_junctions(network, Inputs.of(network, design.encoder), everyone, ours, design.ego),
        "a NetworkX and PyG loop",
        loop,
    )

    directed = ox.graph_from_xml(xml, retain_all=True)
    nx.set_node_attributes(directed, ox.stats.count_streets_per_node(directed), "street_count")
    undirected, sample = directed.to_undirected(), list(directed)[::30]
    reach = nx.single_source_dijkstra_path_length
    stats = seconds(
        lambda: [
            ox.basic_stats(directed.subgraph(e).copy())
            for n in sample
            if len(e := reach(undirected, n, 500, "length")) > 1
        ],
        1,
    )
    yield (
        "ego-graph statistics",
        lambda: Form(network).statistics(ego_graphs(network, everyone, 500)),
        "OSMnx, scaled up from every 30th",
        stats * len(directed) / len(sample),
    )

    yield (
        "closeness and betweenness within 500 m",
        lambda: Form(network).centralities(ego_graphs(network, everyone, 500), in_hops=False),
        "cityseer, once loaded",
        seconds(cityseer(network, 500)),
    )

    simple, peer = (
        simple_graph(len(network), network.ends, network.lengths),
        igraph.Graph(len(network), network.ends.tolist()),
    )
    for unit, weights in (("hops", None), ("metres", network.lengths.tolist())):
        both = seconds(lambda weights=weights: (peer.betweenness(weights=weights), peer.closeness(weights=weights)), 1)
        yield (
            f"closeness and betweenness in {unit}, on one thread",
            one_thread()(lambda unit=unit: centrality(simple, in_hops=unit == "hops", exact_up_to=10**6)),
            "igraph",
            both,
        )


def peers() -> str:
    rows: list[list[object]] = []
    for cases in (_graphs, _classes, _streets):
        for work, ours, peer, theirs in cases():
            tracemalloc.start()
            ours()
            megabytes = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"
            tracemalloc.stop()
            mine = seconds(ours)
            rows.append([work, mine, megabytes, peer, theirs, ratio(theirs, mine)])
    return table(["work", "seconds", "peak MB of arrays", "peer", "its seconds", "ratio"], rows)
