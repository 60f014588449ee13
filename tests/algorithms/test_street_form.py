"""Embeddings against a plain NetworkX and PyG loop, and measures against OSMnx and NetworkX."""

import bz2

import networkx as nx
import numpy as np
import osmnx as ox
import pandas
import pytest
import shapely

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.jobs.exportweights import export_streets
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.algorithms.streets.designs import load_model
from spatial_gnn.algorithms.streets.networkoptions import ONE_WAY
from spatial_gnn.algorithms.streets.summary import correlations
from spatial_gnn.benchmarks import gae_recipe
from spatial_gnn.benchmarks.layers import read

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["sample", "newport", "columbus"])
def city(request, data):
    return read(
        ROOT / "resources/samples/coquimbo_streets.gpkg" if request.param == "sample" else data(request.param),
        text=["oneway"],
    )


def test_embeddings_equal_a_plain_loop(city):
    graph, encoder = gae_recipe.street_network(city), gae_recipe.Encoder()
    encoder.load_model(load_model("Paper").weights)
    columns = sg.embed_streets(city, sg.EmbedOptions(bundled="Paper"), wanted=["JUNCTIONS"]).tables["JUNCTIONS"].columns
    loops = [node for node, _ in nx.selfloop_edges(graph)]
    nodes = [*list(graph)[::23], *loops[:20]]
    found = np.column_stack([columns[name] for name in ("emb_01", "emb_02", "pool_01", "pool_02")])[np.array(nodes) - 1]
    np.testing.assert_allclose(found, gae_recipe.embed(graph, encoder, nodes), atol=1e-4)


@pytest.mark.parametrize("unit", ["Hops", "Metres"])
def test_measures_equal_osmnx_and_networkx(city, unit, tmp_path):
    (tmp_path / "city.graphml").write_bytes(export_streets(city).files["OUTPUT"])
    graph, weight = (
        ox.bearing.add_edge_bearings(ox.load_graphml(tmp_path / "city.graphml")),
        "length" if unit == "Metres" else None,
    )
    undirected = ox.convert.to_undirected(graph)
    columns = sg.street_metrics(city, sg.MetricsOptions.of(centrality=unit)).tables["JUNCTIONS"].columns
    entropies = []
    for node in list(graph)[:: len(graph) // 15]:
        ours, ego = (
            {name: values[node - 1] for name, values in columns.items()},
            nx.ego_graph(graph, node, 500, distance="length"),
        )
        assert ours["closeness_networkwide"] == pytest.approx(nx.closeness_centrality(undirected, node, weight))
        if len(ego) < 3:
            continue
        theirs, simple = ox.basic_stats(ego), undirected.subgraph(ego)
        assert ours["circuity_avg"] == pytest.approx(
            theirs.pop("circuity_avg"), rel=0.006
        )  # its straight lines are on a sphere
        theirs |= {
            "dead_end_share": theirs["streets_per_node_proportions"].get(1, 0),
            "closeness_egograph": nx.closeness_centrality(simple, node, weight),
            "betweenness_egograph": nx.betweenness_centrality(simple, weight=weight)[node],
        }
        shared = theirs.keys() & ours.keys()
        assert len(shared) == 13 and {key: ours[key] for key in shared} == pytest.approx(
            {key: theirs[key] for key in shared}
        )
        entropies.append(abs(ours["orientation_entropy"] - ox.bearing.orientation_entropy(simple)))
    assert np.median(entropies) < 1e-9 and max(entropies) < 0.15  # a bearing on a bin's border can fall either way


@pytest.mark.parametrize(("unit", "weight"), [("Hops", None), ("Metres", "length")])
def test_city_wide_betweenness_exact_and_sampled(unit, weight):
    city = read(ROOT / "resources/samples/coquimbo_streets.gpkg")
    part = sg.layer(shapely.from_wkb(city.shapes.unpack())[:500], city.crs)
    found = sg.street_metrics(part, sg.MetricsOptions.of(centrality=unit)).tables["JUNCTIONS"].columns
    expected = nx.betweenness_centrality(gae_recipe.street_network(part), weight=weight)
    assert found["betweenness_networkwide"].data == pytest.approx([expected[node] for node in found["node_id"]])
    exact, sampled = (
        sg.street_metrics(city, sg.MetricsOptions.of(centrality=unit, exact_up_to=n)).tables["JUNCTIONS"].columns
        for n in (10**6, 2000)
    )
    for name in ("closeness_networkwide", "betweenness_networkwide"):
        assert 0.99 < np.corrcoef(exact[name], sampled[name])[0, 1] < 1 and sampled[name].mean() == pytest.approx(
            exact[name].mean(), rel=0.02
        )


def test_osmnx_graphs_and_one_way_streets(data, tmp_path):
    with bz2.open(data("newport_roads")) as source:
        (tmp_path / "n.osm").write_bytes(source.read())
    graph = ox.graph_from_xml(tmp_path / "n.osm", retain_all=True)
    ox.save_graphml(graph, tmp_path / "n.graphml")
    lines = sg.import_weights(str(tmp_path / "n.graphml")).tables["OUTPUT"]
    assert lines.columns["length"].sum() == pytest.approx(ox.stats.edge_length_total(graph))
    imported = sg.layer(shapely.from_wkb(lines.shapes.unpack()), lines.crs)
    assert sg.street_graph(imported).figures["JUNCTION_COUNT"] == 3674

    ways = read(data("newport"), text=["oneway", "junction"])
    ways.text[ONE_WAY] = ways.text["oneway"]
    whole = sg.street_metrics(ways, sg.MetricsOptions.of(radius=500.0)).tables["JUNCTIONS"]
    index, agreed = shapely.STRtree(shapely.from_wkb(whole.shapes.unpack())), []
    for node in list(graph)[::60]:
        ego = graph.subgraph(
            nx.single_source_dijkstra_path_length(graph.to_undirected(as_view=True), node, 500, "length")
        )
        row = index.nearest(shapely.Point(graph.nodes[node]["x"], graph.nodes[node]["y"]))
        if len(ego) == whole.columns["n"][row]:  # OSMnx keeps a few more nodes, and measures on a sphere
            agreed.append(ego.number_of_edges() == whole.columns["m"][row])
    assert len(agreed) > 40 and np.mean(agreed) > 0.95


def test_leicesters_published_correlations(data):
    table = pandas.read_csv(data("leicester_published"))
    embeddings = {name: table[name].to_numpy() for name in ("EMB000", "EMB001", "EMB000pooled", "EMB001pooled")}
    published = {
        "closeness_networkwide": [0.262, -0.194, 0.365, -0.337],
        "street_length_avg": [0.365, -0.044, 0.589, -0.015],
    }
    for name, row in correlations(embeddings, {name: table[name].to_numpy() for name in published}).items():
        assert [tau for tau, _ in row.values()] == pytest.approx(published[name], abs=6e-4)
