"""Attri2Vec (Zhang et al. 2019): a mapping of an area's own variables that predicts where a walk from it goes."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ...graphs.graph import Graph
from ...learning.layers import Neighbourhood
from ..options import MethodOptions
from . import Fitted
from .unsupervised import Embedder, Recipe, skip_gram

WIDTH = 64


class Attri2Vec(Embedder):
    def __init__(self, variables: int, areas: int, options: MethodOptions) -> None:
        super().__init__()
        self.mapping = nn.Linear(variables, WIDTH)
        self.contexts = nn.Parameter(torch.zeros(areas, WIDTH))

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return self.mapping(values).sigmoid()

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        for batch in pairs:
            yield skip_gram(self(values, around), self.contexts, batch)


RECIPE = Recipe(Attri2Vec, steps=200, rate=1e-2)
apply = RECIPE.apply


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    """The areas' context vectors only serve training, so the model doesn't keep them."""
    fitted = RECIPE.fit(scaled, graph, classes, options)
    return dataclasses.replace(fitted, state=fitted.state | {"contexts": fitted.state["contexts"][:0]})
