"""GraphSAGE (Hamilton et al. 2017): two layers of 50, trained so that areas on one short walk are alike."""

from __future__ import annotations

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from ...learning.layers import Neighbourhood
from ...learning.pyg import GATConv, SAGEConv
from ..options import MethodOptions
from .unsupervised import Embedder, Recipe, skip_gram

WIDTH = 50


class MeanLayer(nn.Module):
    """x'_i = W x_i + V mean_j x_j + b, where the mean is weighted by the links."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.convolution = SAGEConv(inputs, WIDTH, aggr="sum")

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return around.mean(self.convolution, values)


class PoolingLayer(nn.Module):
    """x'_i = W x_i + V max_j ReLU(P x_j + c) + b."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.pool = nn.Linear(inputs, WIDTH)
        self.convolution = SAGEConv((WIDTH, inputs), WIDTH, aggr="max")

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return around.maximum(self.convolution, self.pool(values).relu(), values)


class AttentionLayer(nn.Module):
    """x'_i = W x_i + Σ_j a_ij V x_j + b, with the graph attention a_ij of Veličković et al. (2018)."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, WIDTH)
        self.attend = GATConv(inputs, WIDTH)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return self.own(values) + around.attention(self.attend, values)


LAYERS = {"Mean": MeanLayer, "Pooling": PoolingLayer, "Attention": AttentionLayer}


class GraphSage(Embedder):
    def __init__(self, variables: int, areas: int, options: MethodOptions) -> None:
        super().__init__()
        layer = LAYERS[options.rivals.aggregation]
        self.first, self.second = layer(variables), layer(WIDTH)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return functional.normalize(self.second(self.first(values, around).relu(), around))

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        for batch in pairs:
            yield skip_gram(embeddings := self(values, around), embeddings, batch)


RECIPE = Recipe(GraphSage, steps=120, rate=1e-2)
fit, apply = RECIPE.fit, RECIPE.apply
