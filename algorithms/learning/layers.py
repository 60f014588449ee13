"""Message-passing layers.

Each equals PyTorch Geometric's layer of the same name, and is tested against it. They are written out because
importing that library takes longer than most jobs do, and because they never hold a tensor of all links by features.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from ..graphs.graph import Graph
from .device import tensor

CHUNK_VALUES = 2**21


@dataclass(frozen=True)
class Links:
    """Directed links on a device. Each source takes in its target's values."""

    sources: Tensor
    targets: Tensor

    @classmethod
    def of(cls, graph: Graph, device: torch.device) -> Links:
        return cls(tensor(graph.sources, device), tensor(graph.targets, device))

    def chunks(self, width: int) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Runs of links, short enough that `width` values for each stay in the cache."""
        size = max(CHUNK_VALUES // width, 1) * (1 if self.sources.is_cpu else 32)
        for start in range(0, len(self.sources), size):
            run = slice(start, start + size)
            yield run, self.sources[run], self.targets[run]


class GAT(nn.Module):
    """Graph attention (Veličković et al. 2018), with self-loops.

    For each head, x'_i = Σ_j a_ij W x_j over i and its neighbours, where
    a_ij = softmax_j LeakyReLU(own · W x_i + other · W x_j). Heads are concatenated or averaged.
    Attention starts even. It is stored over `pace`, so that under Adam it learns at that share of the rate.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        heads: int,
        *,
        concat: bool,
        slope: float = 0.2,
        dropout: float = 0.0,
        pace: float = 1.0,
    ) -> None:
        super().__init__()
        self.pace = pace
        self.heads, self.width, self.concat, self.slope, self.dropout = heads, width, concat, slope, dropout
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads * width, inputs)))
        self.attention = nn.Parameter(torch.zeros(2, heads, width))
        self.bias = nn.Parameter(torch.zeros(heads * width if concat else width))

    def forward(self, values: Tensor, links: Links) -> Tensor:
        values = functional.linear(values, self.weight)
        # Scoring through one block-diagonal product is several times quicker than multiplying and summing.
        blocks = torch.cat([torch.block_diag(*side.unsqueeze(1)) for side in self.attention * self.pace])
        own, other = functional.linear(values, blocks).split(self.heads, dim=1)
        values = values.view(-1, self.heads, self.width)
        looped = functional.leaky_relu(own + other, self.slope)
        scores = own.index_select(0, links.sources) + other.index_select(0, links.targets)
        scores = functional.leaky_relu(scores, self.slope)
        highest = looped.detach().scatter_reduce(0, links.sources[:, None].expand_as(scores), scores.detach(), "amax")
        looped, scores = (looped - highest).exp(), (scores - highest.index_select(0, links.sources)).exp()
        totals = looped.index_add(0, links.sources, scores)
        looped = functional.dropout(looped / totals, self.dropout, self.training)
        scores = functional.dropout(scores / totals.index_select(0, links.sources), self.dropout, self.training)
        summed = self._weigh(values, looped)
        for run, sources, targets in links.chunks(self.heads * self.width):
            summed.index_add_(0, sources, self._weigh(values.index_select(0, targets), scores[run]))
        return summed.add_(self.bias)

    def _weigh(self, values: Tensor, shares: Tensor) -> Tensor:
        """Each head's values by its share, with the heads joined at once, so that no more than the output is held."""
        if self.concat:
            return (values * shares[:, :, None]).flatten(1)
        mean = values.new_zeros(len(values), self.width)
        for head, share in zip(values.unbind(1), (shares / self.heads).split(1, dim=1)):
            mean.addcmul_(head, share)
        return mean


class GINE(nn.Module):
    """The graph isomorphism layer with link attributes (Hu et al. 2020).

    x'_i = MLP(x_i + Σ_j ReLU(x_j + Linear(e_ij))), where the MLP is Linear, ReLU, Linear.
    """

    def __init__(self, inputs: int, width: int, attributes: int = 1) -> None:
        super().__init__()
        self.lin = nn.Linear(attributes, inputs)
        self.nn = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, width))

    def forward(self, values: Tensor, links: Links, attributes: Tensor, own: Tensor | None = None) -> Tensor:
        """With `own`, only those rows of `values` are updated, and the links' sources count among them."""
        shifted, summed = values + self.lin.bias, values.clone() if own is None else values.index_select(0, own)
        for run, sources, targets in links.chunks(values.shape[1]):
            messages = shifted.index_select(0, targets).addmm_(attributes[run], self.lin.weight.T).relu_()
            summed.index_add_(0, sources, messages)
        return self.nn(summed)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, matrix: Mixing) -> Tensor:
        context.matrix = matrix
        return Mixing.times(matrix.rows, values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return Mixing.times(context.matrix.columns, gradients[0]), None


class Mixing:
    """A fixed sparse matrix that multiplies a layer's values: a spatial lag that gradients pass through."""

    def __init__(self, matrix: sparse.sparray, device: torch.device) -> None:
        self._matrix, self._device = matrix.tocsr(), device
        self.rows = self._parts(self._matrix)

    def _parts(self, matrix: sparse.csr_array) -> tuple[Tensor, ...]:
        return tuple(tensor(part, self._device) for part in (matrix.indices, matrix.indptr[:-1], matrix.data))

    @cached_property
    def columns(self) -> tuple[Tensor, ...]:
        return self._parts(self._matrix.T.tocsr())

    @staticmethod
    def times(parts: tuple[Tensor, ...], values: Tensor) -> Tensor:
        # An embedding bag is a CSR product that every device has.
        values = values.detach().contiguous()
        return functional.embedding_bag(parts[0], values, parts[1], mode="sum", per_sample_weights=parts[2])

    def __call__(self, values: Tensor) -> Tensor:
        return _Product.apply(values, self)


class Neighbourhood:
    """A graph on a device, in whichever forms the layers ask for."""

    def __init__(self, graph: Graph, device: torch.device, *, symmetric: bool = True) -> None:
        self._graph, self._device, self._symmetric = graph, device, symmetric

    @cached_property
    def links(self) -> Links:
        return Links.of(self._graph, self._device)

    @cached_property
    def mean(self) -> Mixing:
        return Mixing(self._graph.normalised(), self._device)

    @cached_property
    def total(self) -> Mixing:
        return Mixing(self._graph.to_scipy(), self._device)

    @cached_property
    def convolution(self) -> Mixing:
        return Mixing(self._graph.normalised(include_self=True, symmetric=self._symmetric), self._device)


class GCN(nn.Module):
    """Graph convolution (Kipf & Welling 2017): X' = Â X W + b, where Â is the normalised A + I."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lin = nn.Linear(inputs, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return around.convolution(self.lin(values)) + self.bias


class SAGE(nn.Module):
    """GraphSAGE (Hamilton et al. 2017): x'_i = W x_i + V aggregate_j(x_j) + b.

    The aggregate is the neighbours' "Mean", the "Pooling" maximum of a small layer's output, or their sum under
    "Attention".
    """

    def __init__(self, inputs: int, width: int, aggregation: str = "Mean") -> None:
        super().__init__()
        self.own = nn.Linear(inputs, width)
        self.pool = nn.Linear(inputs, width) if aggregation == "Pooling" else None
        self.attend = GAT(inputs, width, 1, concat=True) if aggregation == "Attention" else None
        self.others = None if self.attend else nn.Linear(width if self.pool else inputs, width, bias=False)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        if self.others is None:
            return self.own(values) + self.attend(values, around.links)  # type: ignore[misc]
        if self.pool is None:
            return self.own(values) + around.mean(self.others(values))
        messages = self.pool(values).relu()
        offsets = around.total.rows
        return self.own(values) + self.others(functional.embedding_bag(offsets[0], messages, offsets[1], mode="max"))


class GIN(nn.Module):
    """The graph isomorphism layer (Xu et al. 2019): x'_i = MLP((1 + ε) x_i + Σ_j x_j), with ε learnt."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.eps = nn.Parameter(torch.zeros(1))

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        values = functional.linear(values, self.first.weight)
        return self.second(((1 + self.eps) * values + around.total(values) + self.first.bias).relu())
