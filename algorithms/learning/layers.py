"""Passes a graph through PyTorch Geometric's layers, in the form that is quickest and fits in memory.

There are no layers of our own here. `Links` and `WeightedLinks` each hold a graph on a device, and are called with a
layer and the areas' values: `links(GATConv(8, 4), values)`. In an `edge_index`, as PyG has it, the first row sends
and the second receives, which is the reverse of a `Graph`'s sources and targets.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..graphs.graph import Graph
from .device import tensor
from .pyg import GCNConv, MessagePassing

BLOCK_LINKS = 2**15
"""The links in one block on a CPU, whose messages then about fill its cache. A GPU takes 32 times as many."""


@dataclass(frozen=True)
class Block:
    """A run of areas and the links that they receive. `edge_index` counts among `areas`, where they come first."""

    receivers: slice
    areas: Tensor
    edge_index: Tensor
    weights: Tensor

    @property
    def size(self) -> int:
        return self.receivers.stop - self.receivers.start


@dataclass(frozen=True)
class Links:
    """A graph for attention layers, which hold a message for every link. It is passed a block of areas at a time."""

    blocks: Sequence[Block]

    @classmethod
    def of(cls, graph: Graph, device: torch.device) -> Links:
        limit = BLOCK_LINKS * (1 if device.type == "cpu" else 32)
        firsts = np.unique(graph.starts[:-1] // limit, return_index=True)[1]
        blocks, place = [], np.empty(len(graph), np.int64)
        for first, end in zip(firsts, [*firsts[1:], len(graph)]):
            own, links = np.arange(first, end), slice(graph.starts[first], graph.starts[end])
            areas = np.concatenate([own, np.setdiff1d(graph.targets[links], own)])
            place[areas] = np.arange(len(areas))
            edge_index = place[np.stack([graph.targets[links], graph.sources[links]])]
            parts = areas, edge_index, graph.weights[links]
            blocks.append(Block(slice(int(first), int(end)), *(tensor(part, device) for part in parts)))
        return cls(blocks)

    def __call__(self, layer: MessagePassing, values: Tensor) -> Tensor:
        return self.for_each_block(lambda block, sent: layer((sent, sent[: block.size]), block.edge_index), values)

    def for_each_block(self, update: Callable[[Block, Tensor], Tensor], values: Tensor) -> Tensor:
        """Join the rows that `update` gives for each block, from the `values` of the block's areas."""
        outputs = None
        for block in self.blocks:
            part = update(block, values.index_select(0, block.areas))
            # Parts kept in a list would lie between the freed messages, and stop that memory from being used again.
            outputs = part.new_empty(len(values), part.shape[1]) if outputs is None else outputs
            outputs[block.receivers] = part
        return cast(Tensor, outputs)


class WeightedLinks:
    """A matrix of weights, with a row for each receiving area, for layers that sum or pool their neighbours' values.

    Where the device has sparse matrices, the layer gets one, and never holds a message for every link.
    """

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self._matrix, self._device = matrix, device

    @cached_property
    def _sparse(self) -> Tensor:
        matrix = self._matrix
        starts, columns, weights = (tensor(part, self._device) for part in (matrix.indptr, matrix.indices, matrix.data))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(starts, columns, weights, matrix.shape, check_invariants=False)

    @cached_property
    def _listed(self) -> tuple[Tensor, Tensor]:
        links = self._matrix.tocoo()
        return tensor(np.stack([links.col, links.row]), self._device), tensor(links.data, self._device)

    def __call__(self, layer: MessagePassing, values: Tensor, own: Tensor | None = None) -> Tensor:
        """With `own`, the areas send `values` to their neighbours and keep `own` for themselves."""
        if self._device.type == "cpu" or (self._device.type == "cuda" and layer.aggr != "max"):
            return layer(values if own is None else (values, own), self._sparse)
        edge_index, weights = self._listed
        if isinstance(layer, GCNConv):
            return layer(values, edge_index, weights)
        # The other layers take no weights beside a list of links, so each link gets a weighted sender of its own.
        senders = values.index_select(0, edge_index[0]) * weights[:, None]
        each = torch.arange(len(senders), device=values.device)
        return layer((senders, values if own is None else own), torch.stack([each, edge_index[1]]))


class Neighbourhood:
    """A graph on a device, in whichever forms a network's layers ask for."""

    def __init__(self, graph: Graph, device: torch.device, *, symmetric: bool = True) -> None:
        self._graph, self._device, self._symmetric = graph, device, symmetric

    @cached_property
    def attention(self) -> Links:
        """For `GATConv`."""
        return Links.of(self._graph, self._device)

    @cached_property
    def mean(self) -> WeightedLinks:
        """Each row sums to 1, so that `SAGEConv(aggr="sum")` takes the neighbours' weighted mean."""
        return WeightedLinks(self._graph.normalised(), self._device)

    @cached_property
    def maximum(self) -> WeightedLinks:
        """Every link weighs 1, for `SAGEConv(aggr="max")`."""
        return WeightedLinks(self._graph.unweighted().to_scipy(), self._device)

    @cached_property
    def total(self) -> WeightedLinks:
        """The links' own weights, for `GINConv`."""
        return WeightedLinks(self._graph.to_scipy(), self._device)

    @cached_property
    def convolution(self) -> WeightedLinks:
        """A + I, normalised symmetrically or by rows, for `GCNConv(normalize=False)`."""
        return WeightedLinks(self._graph.normalised(include_self=True, symmetric=self._symmetric), self._device)
