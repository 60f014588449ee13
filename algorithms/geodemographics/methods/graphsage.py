"""GraphSAGE (Hamilton et al. 2017): two layers of 50, trained so that areas on one short walk are alike."""

from __future__ import annotations

from collections.abc import Iterator

from torch import Tensor
from torch.nn import functional

from ...learning.layers import SAGE, Neighbourhood
from ..options import MethodOptions
from .unsupervised import Embedder, Recipe, skip_gram

WIDTH = 50


class GraphSage(Embedder):
    def __init__(self, variables: int, areas: int, options: MethodOptions) -> None:
        super().__init__()
        self.first = SAGE(variables, WIDTH, options.rivals.aggregation)
        self.second = SAGE(WIDTH, WIDTH, options.rivals.aggregation)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return functional.normalize(self.second(self.first(values, around).relu(), around))

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        for batch in pairs:
            yield skip_gram(embeddings := self(values, around), embeddings, batch)


RECIPE = Recipe(GraphSage, steps=120, rate=1e-2)
fit, apply = RECIPE.fit, RECIPE.apply
