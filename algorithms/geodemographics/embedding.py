"""Scales some areas' values and embeds them with a method."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graphs.graph import Graph
from ..tables.scaling import Scaling
from .methods import Fitted, View, method_for
from .options import MethodOptions


@dataclass(frozen=True)
class Embedded:
    """A method fitted to some areas, and applied to them as a saved model would be."""

    scaling: Scaling
    scaled: np.ndarray
    fitted: Fitted
    view: View

    @classmethod
    def fit(cls, values: np.ndarray, fields: list[str], graph: Graph, classes: int, options: MethodOptions) -> Embedded:
        method = method_for(options)
        scaling = Scaling.fit(values, fields, options.scaling)
        scaled = scaling.apply(values, fields, options.scaling.transform, graph.to_scipy())
        fitted = method.fit(scaled, graph, classes, options)
        return cls(scaling, scaled, fitted, method.apply(fitted.state, scaled, graph, options))
