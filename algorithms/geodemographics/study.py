"""A layer made ready for any method: its usable areas in order, their values, and their graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data import Features, Figure
from ..feedback import InputError, log
from ..graphs.build import build, kind_of
from ..graphs.contiguity import contiguity
from ..graphs.graph import Graph
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from . import scores, variables


@dataclass(frozen=True)
class Judge:
    """What scoring needs: the z-scored inputs, the run's graph, and the graph on which clustering is tested."""

    z_scores: np.ndarray
    graph: Graph
    touching: Graph

    def score(self, labels: np.ndarray) -> dict[str, float]:
        return {
            "sed": scores.sed(self.z_scores, labels),
            "clustered": scores.clustered(self.touching, labels),
            "same_links": scores.same_links(self.graph, labels),
        }


@dataclass(frozen=True)
class Study:
    """`located` is every feature with a geometry, and `usable` picks those that have enough values."""

    features: Features
    located: Places
    usable: np.ndarray
    fields: list[str]
    values: np.ndarray

    @classmethod
    def of(cls, features: Features, fields: Sequence[str] | None = None, *, counts_mislead: bool = True) -> Study:
        """With `fields`, exactly those are used, as a model needs. Otherwise, all the numbers that vary."""
        located, names = Places.of(features), list(features.numbers if fields is None else fields)
        values = features.matrix(names, located.rows)
        if fields is None:
            usable, columns = variables.choose(values, names, features.name)
            if len(columns) < len(names):
                names, values = [names[index] for index in columns], values[:, columns]
            variables.warn_of_ids_and_counts(values, names, counts_mislead=counts_mislead)
        else:
            variables.require_values(values, names, features.name)
            usable = np.flatnonzero(variables.complete_enough(values))
        study = cls(features, located, usable, names, values if len(usable) == len(values) else values[usable])
        if study.incomplete:
            log.warning(
                f"{study.incomplete:,} areas lack some values, estimated from the rest and from their neighbours."
            )
        if len(usable) < len(located):
            log.warning(f"{len(located) - len(usable):,} areas lack most of their values, so they get no result.")
        if not len(usable):
            raise InputError(f"Every feature of '{features.name}' lacks most of its values. Check the fields.")
        return study

    def __len__(self) -> int:
        return len(self.usable)

    @cached_property
    def places(self) -> Places:
        return self.located.take(self.usable)

    @cached_property
    def incomplete(self) -> int:
        return int(np.isnan(self.values).any(axis=1).sum())

    @cached_property
    def z_scores(self) -> np.ndarray:
        return scores.z_scores(self.values).astype(np.float32, order="C")

    @property
    def titles(self) -> list[str]:
        return [self.features.aliases.get(name, name) for name in self.fields]

    def counts(self) -> dict[str, Figure]:
        return {"INCOMPLETE": self.incomplete, "UNCLASSIFIED": len(self.features) - len(self)}

    def require_classes(self, classes: int) -> None:
        if len(self) <= classes:
            raise InputError(
                f"Layer '{self.features.name}' has {len(self):,} usable features, too few for {classes} classes. "
                "Ask for fewer classes, or check its filter and its selection."
            )

    def _among_usable(self, graph: Graph) -> Graph:
        return graph if len(self) == len(self.located) else graph.subgraph(self.usable)

    def graph(self, options: GraphOptions, edges: Edges | None) -> Graph:
        return self._among_usable(build(self.features, self.located, options, edges))

    def judge(self, wanted: GraphOptions, edges: Edges | None) -> Judge:
        """As in the paper, clustering is tested on Queen links whatever the graph, provided that most areas touch."""
        touching = graph = self.graph(wanted, edges)
        if self.located.are_polygons and (edges or kind_of(self.located, wanted) != "Queen"):
            queen = self._among_usable(contiguity(self.located, tolerance=wanted.tolerance))
            touching = queen if (queen.degrees > 0).mean() > 0.5 else graph
        return Judge(self.z_scores, graph, touching)
