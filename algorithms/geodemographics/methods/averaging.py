"""k-means on values that are averaged over each area and its neighbours. Nothing is learnt.

It is the simplest method that takes notice of the map, and so the rival that a network has to beat.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...graphs.graph import Graph
from ..options import MethodOptions
from . import Fitted, State, View

ROUNDS = 2


def with_self(graph: Graph) -> sparse.csr_array:
    """The weights over each area and its neighbours, summing to 1. An area weighs as much as its average link.

    So the unit of the weights makes no difference, be they people or thousands of people.
    """
    degrees = graph.to_scipy(graph.weights > 0).sum(axis=1)
    return sparse.diags_array(degrees / (degrees + 1)) @ graph.normalised() + sparse.diags_array(1 / (degrees + 1))


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    return Fitted({})


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    matrix = with_self(graph).astype(scaled.dtype)
    for _ in range(options.nagae.rounds or ROUNDS):
        scaled = matrix @ scaled
    return View(scaled)
