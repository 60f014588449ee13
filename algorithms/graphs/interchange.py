"""A graph to and from NetworkX and PyTorch Geometric. SciPy's forms are methods of `Graph`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np

from .graph import Graph


def to_networkx(graph: Graph, names: Sequence[Hashable] | None = None) -> nx.DiGraph:
    """Convert a graph to NetworkX.

    Parameters
    ----------
    graph : Graph
        The graph to convert.
    names : sequence, optional
        A node's name for each area. By default the nodes are numbers from 0.

    Returns
    -------
    networkx.DiGraph
        It has an edge from each source to each of its targets, with the attribute ``weight``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import numpy as np
    >>> graph = sg.Graph.from_links(2, np.array([0]), np.array([1]))
    >>> list(sg.to_networkx(graph, ["Leeds", "York"]).edges(data="weight"))
    [('Leeds', 'York', 1.0)]
    """
    names, network = range(len(graph)) if names is None else names, nx.DiGraph()
    network.add_nodes_from(names)
    links = zip(*(column.tolist() for column in graph.entries()))
    network.add_weighted_edges_from((names[source], names[target], weight) for source, target, weight in links)
    return network


def from_networkx(network: nx.Graph) -> Graph:
    """Convert a NetworkX graph.

    Parameters
    ----------
    network : networkx.Graph
        Directed or not. An undirected edge links both ways, and an edge with no ``weight`` weighs 1.

    Returns
    -------
    Graph
        Its areas are in the order of the nodes.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import networkx
    >>> sg.from_networkx(networkx.path_graph(3)).degrees.tolist()
    [1, 2, 1]
    """
    matrix = nx.to_scipy_sparse_array(network, format="coo")
    return Graph.from_weights(len(network), matrix.row, matrix.col, matrix.data)


def to_pyg(graph: Graph, values: np.ndarray | None = None) -> Any:
    """Convert a graph to PyTorch Geometric.

    Parameters
    ----------
    graph : Graph
        The graph to convert.
    values : numpy.ndarray, optional
        A row for each area, which becomes ``x``.

    Returns
    -------
    torch_geometric.data.Data
        Messages flow from each target to its source, so ``edge_index`` is [targets, sources]. The weights are
        ``edge_weight``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import numpy as np
    >>> sg.to_pyg(sg.Graph.from_links(2, np.array([0]), np.array([1]))).edge_index.tolist()
    [[1], [0]]
    """
    import torch
    from torch_geometric.data import Data

    sources, targets, weights = graph.entries()
    return Data(
        x=None if values is None else torch.tensor(np.asarray(values), dtype=torch.float32),
        edge_index=torch.tensor(np.stack([targets, sources]), dtype=torch.int64),
        edge_weight=torch.tensor(weights, dtype=torch.float32),
        num_nodes=len(graph),
    )


def from_pyg(data: Any) -> Graph:
    """Convert a PyTorch Geometric graph. This is the reverse of `to_pyg`.

    Parameters
    ----------
    data : torch_geometric.data.Data
        With ``edge_index``, and ``edge_weight`` unless every link weighs 1.

    Returns
    -------
    Graph
        A link's source is the node that receives the message.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import torch
    >>> from torch_geometric.data import Data
    >>> sg.from_pyg(Data(edge_index=torch.tensor([[1, 2], [0, 0]]), num_nodes=3)).degrees.tolist()
    [2, 0, 0]
    """
    targets, sources = data.edge_index.cpu().numpy()
    weights = np.ones(len(sources)) if data.edge_weight is None else data.edge_weight.cpu().numpy()
    return Graph.from_weights(data.num_nodes, sources, targets, weights)
