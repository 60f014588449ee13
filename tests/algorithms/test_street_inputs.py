"""The inputs beyond the paper's, against shapes of known angles and a plain PyG loop."""

import networkx as nx
import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.nn import GINEConv

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.algorithms.streets.designs import load_model
from spatial_gnn.algorithms.streets.inputs import Inputs, sharpest_angles, squareness
from spatial_gnn.algorithms.streets.linefields import LineFields, segment_values
from spatial_gnn.algorithms.streets.network import build_network
from spatial_gnn.algorithms.streets.options import EncoderOptions
from spatial_gnn.benchmarks.layers import read

SAMPLE = ROOT / "resources/samples/coquimbo_streets.gpkg"


def streets(*lines, **numbers):
    shapes = [shapely.LineString(np.add(line, (680_000, 5_000_000))) for line in lines]
    return sg.layer(shapes, "EPSG:32631", numbers=numbers)


def star(degrees):
    return build_network(streets(*([(0, 0), (90 * np.cos(a), 90 * np.sin(a))] for a in np.radians(degrees))))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 71), min_size=3, max_size=6), st.floats(0, 360))
def test_the_sharpest_angle_whichever_way_is_north(spokes, turn):
    degrees = 5 * np.array(sorted(spokes))
    network, least = star(degrees + turn), np.diff(degrees, append=degrees[0] + 360).min()
    assert np.degrees(sharpest_angles(network)) == pytest.approx(np.where(network.streets > 1, least, 180), abs=0.01)


@pytest.mark.parametrize(("degrees", "square"), [([10, 100, 190], 1), ([0, 90, 180, 270], 1), ([0, 120, 240], 0)])
def test_squareness(degrees, square):
    network = star(degrees)
    assert squareness(network)[network.streets > 1] == pytest.approx([square], abs=1e-4)


def test_circuity_is_the_share_of_length_lost_to_winding():
    lines = streets([(0, 0), (30, 0), (30, 40)], [(100, 0), (300, 0)], [(400, 0), (500, 0), (500, 99), (400, 0)])
    network = build_network(lines)
    found = Inputs.of(network, EncoderOptions(circuity=True)).segments[np.argsort(network.lengths), 1]
    assert found == pytest.approx([2 / 7, 0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("lines", "width", "shops"),
    [
        ([[(0, 0), (200, 0)]], [7], [8]),
        ([[(0, 0), (50, 0)], [(50, 0), (200, 0)]], [4, 8], [8, 0]),
        ([[(0, 0), (100, 0)], [(100, 0), (0, 0)], [(100, 0), (200, 0)]], [6, 6, 8], [3, 3, 5]),
        ([[(0, 0), (50, 0)], [(50, 0), (200, 0)]], [np.nan, 7], [2, np.nan]),
    ],
)
def test_own_fields_do_not_depend_on_how_a_street_is_drawn(lines, width, shops):
    layer = streets(*lines, width=width, shops=shops)
    found = segment_values(layer, build_network(layer), ["width", "shops"], ["shops"])
    assert found.tolist() == [pytest.approx([7, 4], abs=1e-3)]


def test_a_gap_takes_the_values_that_it_meets_or_else_the_mean():
    layer = streets(
        [(0, 0), (10, 0)], [(0, 0), (0, 20)], [(0, 0), (-30, 0)], [(99, 0), (139, 0)], w=[2, 4, np.nan, np.nan]
    )
    network = build_network(layer)
    (found,) = LineFields(["w"], [], np.array([[0.0], [9], [10]])).apply(layer, network)
    assert found[np.argsort(network.lengths)] == pytest.approx([0.2, 0.4, 0.3, 0.9])


@torch.no_grad()
def test_the_geometric_model_equals_a_plain_loop():
    city, model = read(SAMPLE), load_model("Geometric")
    network, ours = build_network(city), model.encoder(torch.device("cpu"))
    inputs, graph = Inputs.of(network, model.design.encoder), nx.MultiGraph()
    for ends, length, values in zip(network.ends.tolist(), network.lengths, inputs.segments):
        graph.add_edge(*ends, length=length, values=values)
    convolutions = [GINEConv(layer.nn, edge_dim=2) for layer in model.encoder(torch.device("cpu")).layers]
    for theirs, layer in zip(convolutions, ours.layers):
        theirs.load_state_dict(theirs.state_dict() | layer.state_dict())
    columns = sg.embed_streets(city, sg.EmbedOptions(bundled="Geometric")).tables["JUNCTIONS"].columns
    own, pooled = (np.column_stack([columns[f"{kind}_0{i}"] for i in range(1, 9)]) for kind in ("emb", "pool"))
    for node in np.flatnonzero(~np.isnan(pooled[:, 0]))[::97].tolist():
        members = list(nx.single_source_dijkstra_path_length(graph, node, 500, "length"))
        sources, targets, values = zip(*graph.subgraph(members).to_directed().edges(data="values"))
        links = torch.tensor([[members.index(end) for end in side] for side in (sources, targets)])
        x = ours.widen(torch.tensor(inputs.junctions[members]))
        for convolution in convolutions:
            x = convolution(x, links, torch.tensor(np.array(values))).relu()
        z = ours.out(x).tanh().numpy()
        np.testing.assert_allclose([own[node], pooled[node]], [z[0], z.mean(axis=0)], atol=1e-4)
