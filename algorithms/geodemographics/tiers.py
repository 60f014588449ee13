"""Splits each class again, as supergroups are split into groups (1a) and those into subgroups (1a1)."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from string import ascii_lowercase

import numpy as np

from ..graphs.graph import Graph
from ..tables.data import Columns
from .methods import View
from .options import ClassifyOptions
from .partition import Partition

Chooser = Callable[[str, View, np.ndarray, Graph], "Partition | None"]


def split_classes(
    labels: np.ndarray, view: View, scaled: np.ndarray, graph: Graph, tiers: int, choose: Chooser
) -> Columns:
    """The codes of tiers 2 and on. `choose` gives the partition of the class with a code, or None to leave it whole."""
    codes, columns = (labels + 1).astype("U8"), {}
    for tier in range(2, tiers + 1):
        endings = np.array(list(ascii_lowercase if tier == 2 else "123456789"))
        parents, codes = codes, codes.copy()
        for code in np.unique(parents).tolist():
            areas = np.flatnonzero(parents == code)
            part = View(view.space[areas]), scaled[areas], graph.subgraph(areas)
            partition = choose(code, *part)
            codes[areas] = np.char.add(code, endings[partition.apply(*part).labels if partition else 0])
        columns[f"class_{tier}"] = codes
    return columns


def fit_tiers(
    labels: np.ndarray, view: View, scaled: np.ndarray, graph: Graph, options: ClassifyOptions
) -> dict[str, Partition]:
    """Each class's partition, by its code. One with too few different areas is split into fewer, or not at all."""
    partitions = {}
    # The user's cohesion is for the top tier; within a class it would leave little to split on.
    fitting = dataclasses.replace(options.fitting, refine=options.fitting.refines, cohesion=None)

    def fit(code: str, view: View, scaled: np.ndarray, graph: Graph) -> Partition | None:
        count = min(
            options.subclasses,
            len(np.unique(view.space[:: len(scaled) // 1000 + 1].round(4), axis=0)),
            len(scaled) // 2,
        )
        if count < 2:
            return None
        partitions[code] = Partition.fit(view, scaled, graph, count, fitting)
        return partitions[code]

    split_classes(labels, view, scaled, graph, options.tiers, fit)
    return partitions
