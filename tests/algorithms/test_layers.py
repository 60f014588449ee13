"""Each hand-written layer gives PyTorch Geometric's values and gradients."""

import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.lag import lag
from spatial_gnn.algorithms.learning import layers

CPU = torch.device("cpu")


@pytest.fixture(params=[2**21, 64], ids=["whole", "chunked"])
def graph(request, monkeypatch):
    """Directed, with islands."""
    monkeypatch.setattr(layers, "CHUNK_VALUES", request.param)
    torch.manual_seed(0)
    return sg.Graph.from_links(40, *np.random.default_rng(0).integers(37, size=(2, 150)))


def agree(ours, theirs):
    values = torch.randn(40, 5, requires_grad=True)
    first, second = ours(values), theirs(values)
    torch.testing.assert_close(first, second, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad(out.sin().sum(), values)[0] for out in (first, second)), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("concat", [True, False])
def test_gat(graph, concat):
    ours, theirs = layers.GAT(5, 4, 3, concat=concat, slope=0.02, pace=0.1), pyg.GATConv(5, 4, 3, concat, 0.02)
    attention = torch.cat([theirs.att_dst, theirs.att_src]) / 0.1
    ours.load_state_dict({"weight": theirs.lin.weight, "attention": attention, "bias": theirs.bias})
    agree(lambda x: ours(x, layers.Links.of(graph, CPU)), lambda x: theirs(x, sg.to_pyg(graph).edge_index))


def test_gine(graph):
    ours, lengths = layers.GINE(5, 8), torch.rand(len(graph.targets), 1)
    theirs = pyg.GINEConv(ours.nn, edge_dim=1)
    ours.lin.load_state_dict(theirs.lin.state_dict())
    agree(
        lambda x: ours(x, layers.Links.of(graph, CPU), lengths),
        lambda x: theirs(x, sg.to_pyg(graph).edge_index, lengths),
    )


def test_gcn_and_its_lag(graph):
    ours, theirs, index = layers.GCN(5, 4), pyg.GCNConv(5, 4), sg.to_pyg(graph).edge_index
    ours.load_state_dict(theirs.state_dict())
    agree(lambda x: ours(x, layers.Neighbourhood(graph, CPU)), lambda x: theirs(x, index))
    values = torch.randn(40, 5)
    looped = sg.Graph(graph.starts, graph.targets, graph.weights).normalised(include_self=True).sign()
    assert lag(looped, theirs.lin(values).detach().numpy(), "GCN") == pytest.approx(
        theirs(values, index).detach().numpy(), abs=1e-5
    )


def test_sage(graph):
    ours, theirs = layers.SAGE(5, 4), pyg.SAGEConv(5, 4)
    ours.load_state_dict(
        {"own.weight": theirs.lin_r.weight, "own.bias": theirs.lin_l.bias, "others.weight": theirs.lin_l.weight}
    )
    agree(lambda x: ours(x, layers.Neighbourhood(graph, CPU)), lambda x: theirs(x, sg.to_pyg(graph).edge_index))


def test_pooling_sage(graph):
    ours, theirs = layers.SAGE(5, 5, "Pooling"), pyg.SAGEConv(5, 5, aggr="max", project=True)
    weights = {"own.weight": theirs.lin_r.weight, "own.bias": theirs.lin_l.bias, "others.weight": theirs.lin_l.weight}
    ours.load_state_dict(weights | {"pool.weight": theirs.lin.weight, "pool.bias": theirs.lin.bias})
    agree(lambda x: ours(x, layers.Neighbourhood(graph, CPU)), lambda x: theirs(x, sg.to_pyg(graph).edge_index))


def test_gin(graph):
    ours = layers.GIN(5, 4)
    theirs = pyg.GINConv(torch.nn.Sequential(ours.first, torch.nn.ReLU(), ours.second))
    agree(lambda x: ours(x, layers.Neighbourhood(graph, CPU)), lambda x: theirs(x, sg.to_pyg(graph).edge_index))
