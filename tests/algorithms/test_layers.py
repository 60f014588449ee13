"""However a graph reaches a PyTorch Geometric layer, the values and gradients are those of a plain `edge_index`."""

import types

import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.lag import lag
from spatial_gnn.algorithms.learning import layers
from spatial_gnn.algorithms.learning.loop import Schedule, train

CPU = torch.device("cpu")
GRAPH = sg.Graph.from_links(40, *np.random.default_rng(0).integers(37, size=(2, 150)))
"""Directed, with islands."""
INDEX = sg.to_pyg(GRAPH).edge_index


def agree(ours, theirs):
    values = torch.randn(40, 5, requires_grad=True, generator=torch.Generator().manual_seed(0))
    first, second = ours(values), theirs(values)
    torch.testing.assert_close(first, second, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad(out.sin().sum(), values)[0] for out in (first, second)), atol=1e-4, rtol=1e-4
    )


@pytest.fixture(params=["cpu", "mps"], ids=["sparse", "listed"])
def around(request, monkeypatch):
    """The CPU also takes the route of a device with no sparse matrices."""
    if request.param == "cpu":
        return layers.Neighbourhood(GRAPH, CPU)
    monkeypatch.setattr(layers, "tensor", lambda values, _, moved=layers.tensor: moved(values, CPU))
    return layers.Neighbourhood(GRAPH, types.SimpleNamespace(type="mps"))


@pytest.mark.parametrize("links", [1, 16, 10**6])
@pytest.mark.parametrize(("kind", "concat"), [(pyg.GATConv, True), (pyg.GATConv, False), (pyg.GATv2Conv, True)])
def test_attention_in_blocks(links, kind, concat, monkeypatch):
    monkeypatch.setattr(layers, "BLOCK_LINKS", links)
    layer = kind(5, 4, 3, concat)
    agree(lambda x: layers.Links.of(GRAPH, CPU)(layer, x), lambda x: layer(x, INDEX))


def test_gcn(around):
    ours, theirs = pyg.GCNConv(5, 4, normalize=False), pyg.GCNConv(5, 4)
    ours.load_state_dict(theirs.state_dict())
    agree(lambda x: around.convolution(ours, x), lambda x: theirs(x, INDEX))


def test_the_gcn_lag():
    layer, values = pyg.GCNConv(5, 4), torch.randn(40, 5)
    assert lag(GRAPH.normalised(include_self=True).sign(), layer.lin(values).detach().numpy(), "GCN") == pytest.approx(
        layer(values, INDEX).detach().numpy(), abs=1e-5
    )


def test_graphsage(around):
    ours, theirs = pyg.SAGEConv(5, 4, aggr="sum"), pyg.SAGEConv(5, 4)
    ours.load_state_dict(theirs.state_dict())
    agree(lambda x: around.mean(ours, x), lambda x: theirs(x, INDEX))


def test_pooling(around):
    layer = pyg.SAGEConv(5, 4, aggr="max")
    agree(lambda x: around.maximum(layer, x.exp(), x), lambda x: layer((x.exp(), x), INDEX))


def test_gin(around):
    layer = pyg.GINConv(torch.nn.Linear(5, 4), eps=0.3)
    agree(lambda x: around.total(layer, x), lambda x: layer(x, INDEX))


@given(st.integers(1, 60), st.integers(1, 20))
def test_training_takes_exactly_the_steps_asked_for(total, epochs):
    layer, taken = torch.nn.Linear(1, 1), []

    def losses():
        while True:
            taken.append(1)
            yield layer.weight.square().sum()

    assert len(train(layer, losses(), Schedule.of(total, epochs, 0.01), quiet=True)) == min(total, epochs)
    assert len(taken) == total


def test_a_sample_of_a_dense_graph_keeps_the_heavy_links():
    flows = np.where(np.random.default_rng(0).random((200, 200)) < 0.02, 1000.0, 1.0)
    graph = sg.Graph.from_scipy(flows)
    sample = graph.thinned(24)
    assert len(sample.targets) < len(graph.targets) / 4
    assert (sample.to_scipy().toarray()[graph.to_scipy().toarray() == 1000] == 1000).all()
    assert sample.weights.sum() == pytest.approx(graph.weights.sum(), rel=0.02)
