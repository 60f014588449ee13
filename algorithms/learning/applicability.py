"""Checks that a saved model suits the layer that it is applied to: the same units, and the same kind of graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graphs.build import resolved
from ..graphs.format1 import Format1GraphOptions
from ..graphs.graph import Graph
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..graphs.study import Study
from ..runtime.feedback import InputError, listed, log
from ..tables.data import Figure
from ..tables.moments import known_mean
from ..tables.scaling import Scaling
from ..tables.units import in_other_units
from .modelfile import ModelFile

CELL_METRES = 10
"""Centroids are matched to this precision, so that another projection changes nothing."""


def check_values(study: Study, scaling: Scaling, transform: str, *, same_units: bool = False) -> int:
    """Refuse fields that are in other units than the model's, and count the values outside its training range.

    With `same_units`, the user vouches for the units, however different the values are.
    """
    values, (least, most) = study.values, scaling.seen
    changed = [
        index
        for index, facts in enumerate(zip(least, most, scaling.typical(transform)))
        if not same_units and in_other_units(values[:, index], *facts)
    ]
    if changed:
        first = changed[0]
        raise InputError(
            f"In layer '{study.features.name}', {listed([study.fields[i] for i in changed])} can't be in the units "
            f"that the model was trained on: '{study.fields[first]}' runs from {np.nanmin(values[:, first]):.4g} to "
            f"{np.nanmax(values[:, first]):.4g}, and ran from {least[first]:.4g} to {most[first]:.4g} in training. "
            "Convert the values, from fractions to percentages for example. If the units really are the same, set "
            "SAME_UNITS."
        )
    margin = 1e-6 * (most - least)
    outside = ((values < least - margin) | (values > most + margin)).sum(axis=0)
    if outside.any():
        worst = [study.fields[i] for i in np.argsort(-outside, kind="stable") if outside[i]]
        log.warning(
            f"{outside.sum():,} values ({outside.sum() / values.size:.1%}) lie outside the range that the model "
            f"was trained on, most of them in {listed(worst, 3)}."
        )
    return int(outside.sum())


def is_training_layer(study: Study, scaling: Scaling, transform: str) -> bool:
    """Whether the layer's values are those that the scaling was fitted to."""
    seen = np.array([np.nanmin(study.values, axis=0), np.nanmax(study.values, axis=0)])
    if not np.allclose(seen, scaling.seen, rtol=1e-9, atol=0):
        return False
    means = known_mean(scaling.winsorised(study.values, study.fields, transform))
    return bool(np.allclose(means, scaling.centre, rtol=0, atol=1e-9 * np.abs(scaling.ordinary).max(axis=0)))


def _fingerprints(places: Places, graph: Graph) -> np.ndarray:
    """For each area, a hash of where it and all its neighbours are. It is too short to give their positions away."""
    cells = np.floor(places.positions / CELL_METRES + 0.137).astype(np.int64).view(np.uint64)  # off round numbers
    own = np.zeros(len(places), np.uint64)
    for column in cells.T:
        own = (own + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        own ^= own >> np.uint64(29)
    around = graph.to_scipy(np.ones(len(graph.targets), np.uint64)) @ own
    return ((own * np.uint64(3) + around) >> np.uint64(32)).astype(np.uint32)


def _mean_weight(graph: Graph) -> float | None:
    return float(graph.weights.mean()) if len(graph.weights) else None


def _on_the_edge(places: Places, graph: Graph) -> np.ndarray:
    """Whether each area has no neighbour at all on one side of it."""
    plane = places.ground.flatten(places.positions)
    east, north = (plane[graph.targets] - plane[graph.sources]).T
    surrounded = np.ones(len(graph), bool)
    for angle in np.arange(16) * np.pi / 8:
        ahead = east * np.cos(angle) + north * np.sin(angle) > 0.1 * np.hypot(east, north)
        surrounded &= np.bincount(graph.sources[ahead], minlength=len(graph)) > 0
    return ~surrounded


@dataclass(frozen=True)
class TrainingGraph:
    """What a model keeps of the graph that it was trained on, so that it can build the same kind again.

    `options` leave nothing to the layer. `added` is whether the user's edges joined the graph's own links.
    `weight` is that of an average link. Format 1 recorded less: its `options` may say Auto, `added` and `weight` are
    None, and it has no `fingerprints`.
    """

    options: GraphOptions
    own_edges: bool
    added: bool | None
    weight: float | None
    fingerprints: np.ndarray

    @classmethod
    def of(cls, study: Study, options: GraphOptions, edges: Edges | None, graph: Graph) -> TrainingGraph:
        """From the `graph` that these options and edges gave."""
        used = resolved(study.located, options) if edges is None or edges.add else options
        weight, fingerprints = _mean_weight(graph), np.unique(_fingerprints(study.places, graph))
        return cls(used, edges is not None, bool(edges and edges.add), weight, fingerprints)

    def facts(self) -> dict[str, Any]:
        """Entries for a model file's facts."""
        return {
            "graph": self.options.flat(),
            "own_edges": self.own_edges,
            "added_edges": self.added,
            "link_weight": self.weight,
        }

    def arrays(self) -> dict[str, np.ndarray]:
        """Entries for a model file's arrays."""
        return {"neighbourhoods": self.fingerprints}

    @classmethod
    def read(cls, file: ModelFile, design: GraphOptions) -> TrainingGraph:
        """From a model file. `design` is the graph that was asked for, which is all that format 1 has."""
        facts = file.facts
        options = GraphOptions.from_flat(facts["graph"]) if "graph" in facts else design
        fingerprints = file.arrays.get("neighbourhoods", np.zeros(0, np.uint32))
        weight = None if facts.get("link_weight") is None else float(facts["link_weight"])
        return cls(options, bool(facts["own_edges"]), facts.get("added_edges"), weight, fingerprints)

    def rebuild(
        self, study: Study, edges: Edges | None, *, same_units: bool = False, training_layer: bool = False
    ) -> Graph:
        """The same kind of graph among the areas of `study`. It may have no links, as for a single area.

        On the `training_layer` of a format 1 model, it is built exactly as release 0.1 built it.
        """
        if self.own_edges and edges is None:
            raise InputError("This model was trained on your own edges. Give this layer's in EDGES.")
        if edges is not None and not self.own_edges:
            raise InputError(
                "This model was trained without your own edges, so its results on them would mean something else. "
                "Leave EDGES blank, or train a model with them."
            )
        if edges is not None and self.added is not None:
            if edges.add and not self.added:
                raise InputError("This model was trained on your own edges alone. Turn ADD_EDGES off.")
            edges = Edges(edges.table, self.added)
        if self.options.graph in ("Queen", "Rook") and (edges is None or edges.add) and not study.located.are_polygons:
            raise InputError(
                f"This model's graph is {self.options.graph}, which links polygons that touch, and layer "
                f"'{study.features.name}' has no polygons. Apply it to the areas' polygons, or train a model on points."
            )
        as_before = training_layer and not len(self.fingerprints)
        options = Format1GraphOptions(**vars(self.options)) if as_before else self.options
        graph = study.graph(options, edges, require_links=False)
        weight = _mean_weight(graph)
        if self.weight and weight and not same_units:
            weighted_alike = (weight == 1) == (self.weight == 1)
            if not (weighted_alike and 0.1 < weight / self.weight < 10):
                raise InputError(
                    f"These edges weigh {weight:.4g} on average, and the model's weighed {self.weight:.4g}. Check "
                    "WEIGHT_FIELD and its units. If they really are the same, set SAME_UNITS."
                )
        return graph

    def compare(self, study: Study, graph: Graph, training_layer: bool) -> dict[str, Figure]:
        """Count the islands, and the areas whose neighbours aren't the ones that they had in training.

        Format 1 can't tell, unless this is its `training_layer`; the areas on the layer's edge are counted instead.
        """
        if len(self.fingerprints):
            new = int((~np.isin(_fingerprints(study.places, graph), self.fingerprints)).sum())
            which = "have other neighbours than in training, or are new to the model"
        else:
            new = 0 if training_layer else int(_on_the_edge(study.places, graph).sum())
            which = "lie on the edge of the layer, where they may lack neighbours that they had in training"
        if new:
            log.warning(
                f"{new:,} of the {len(study):,} areas {which}. An area's result depends on its neighbours, so to get "
                "the same results for part of a layer, apply the model to all of it and select afterwards."
            )
        return {"NEW_NEIGHBOURS": new, "ISLANDS": int((graph.degrees == 0).sum())}
