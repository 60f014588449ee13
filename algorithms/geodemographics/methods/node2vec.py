"""Node2Vec (Grover & Leskovec 2016): a free vector for each area, learnt from walks and never from the variables."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ...graphs.graph import Graph
from ...learning.layers import Neighbourhood
from ...runtime.feedback import InputError
from ..options import MethodOptions
from . import Fitted, State, View
from .unsupervised import Embedder, Recipe, skip_gram

WIDTH = 32


class Table(Embedder):
    def __init__(self, variables: int, areas: int, options: MethodOptions) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(areas, WIDTH).uniform_(-0.01, 0.01))

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return self.table

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        for batch in pairs:
            yield skip_gram(self.table, self.table, batch)


RECIPE = Recipe(Table, steps=500, rate=0.1)


def _fingerprint(graph: Graph) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(graph.starts.tobytes() + graph.targets.tobytes()).digest(), np.uint8)


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    fitted = RECIPE.fit(scaled, graph, classes, options)
    return dataclasses.replace(fitted, state=fitted.state | {"graph": _fingerprint(graph)})


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    if not np.array_equal(state["graph"], _fingerprint(graph)):
        raise InputError(
            "Node2Vec can't embed new areas: it learns a vector for each area that it was trained on. "
            "Run 'Classify areas' on this layer, or use a model of another method."
        )
    return RECIPE.apply({"table": state["table"]}, scaled, graph, options)
