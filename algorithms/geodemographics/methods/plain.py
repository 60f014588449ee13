"""k-means, on the scaled values or their principal components. It takes no notice of the graph."""

from __future__ import annotations

import numpy as np

from ...graphs.graph import Graph
from ...learning.kmeans import principal_axes
from ..options import MethodOptions
from . import Fitted, State, View


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    count = options.rivals.components
    return Fitted({"axes": principal_axes(scaled, count)} if count else {})


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    if not options.rivals.components:
        return View(scaled)
    components = scaled @ state["axes"]
    return View(components, components)
