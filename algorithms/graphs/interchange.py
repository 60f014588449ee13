"""A graph to and from NetworkX and PyTorch Geometric. SciPy's forms are methods of `Graph`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from .graph import Graph


def to_networkx(graph: Graph, names: Sequence[Hashable] | None = None) -> nx.DiGraph:
    """An edge from each source to each of its targets, with its `weight`. Nodes are `names`, or else numbers from 0."""
    names, network = range(len(graph)) if names is None else names, nx.DiGraph()
    network.add_nodes_from(names)
    links = zip(graph.sources.tolist(), graph.targets.tolist(), graph.weights.tolist())
    network.add_weighted_edges_from((names[source], names[target], weight) for source, target, weight in links)
    return network


def from_networkx(network: nx.Graph) -> Graph:
    """Areas are in the order of the nodes. An undirected edge links both ways."""
    return Graph.from_scipy(nx.to_scipy_sparse_array(network))


def to_pyg(graph: Graph, values: np.ndarray | None = None) -> Any:
    """A `Data` whose messages flow from each target to its source, so `edge_index` is [targets, sources]."""
    import torch
    from torch_geometric.data import Data

    return Data(
        x=None if values is None else torch.tensor(np.asarray(values), dtype=torch.float32),
        edge_index=torch.tensor(np.stack([graph.targets, graph.sources]), dtype=torch.int64),
        edge_weight=torch.tensor(graph.weights, dtype=torch.float32),
        num_nodes=len(graph),
    )


def from_pyg(data: Any) -> Graph:
    targets, sources = data.edge_index.cpu().numpy()
    weights = np.ones(len(sources)) if data.edge_weight is None else data.edge_weight.cpu().numpy()
    return Graph.from_scipy(sparse.coo_array((weights, (sources, targets)), shape=(data.num_nodes,) * 2))
