"""Some areas' scaled values and their graph, with what is worked out from them once for any method."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..graphs.graph import Graph
from ..learning.kmeans import KMeans
from ..tables.options import ScalingOptions
from ..tables.scaling import Scaling
from .potts import Potts


@dataclass(frozen=True)
class Areas:
    """`refinements` is where a `Baseline` keeps its results, by their settings."""

    scaling: Scaling
    scaled: np.ndarray
    graph: Graph
    refinements: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, values: np.ndarray, fields: list[str], graph: Graph, options: ScalingOptions) -> Areas:
        scaling = Scaling.fit(values, fields, options)
        return cls(scaling, scaling.apply(values, fields, options.transform, graph.to_scipy()), graph)

    @cached_property
    def kmeans(self) -> KMeans:
        return KMeans(self.scaled)

    @cached_property
    def potts(self) -> Potts:
        return Potts(self.graph)

    @cached_property
    def variance(self) -> float:
        """The total over the variables."""
        centred = self.kmeans.points.table
        return float(np.einsum("ij,ij->i", centred, centred).mean(dtype=np.float64))
