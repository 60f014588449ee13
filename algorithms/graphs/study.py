"""A layer made ready for any method: its usable areas in order, their values, and their graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.feedback import InputError, log
from ..tables import variables
from ..tables.data import Features, Figure
from ..tables.moments import z_scores
from .build import build, kind_of
from .contiguity import contiguity
from .graph import Graph
from .options import Edges, GraphOptions
from .places import Places


@dataclass(frozen=True)
class Study:
    """`located` is every feature with a geometry, and `usable` picks those that have enough values."""

    features: Features
    located: Places
    usable: np.ndarray
    fields: list[str]
    values: np.ndarray

    @classmethod
    def of(
        cls,
        features: Features,
        fields: Sequence[str] | None = None,
        *,
        among: Sequence[str] | None = None,
        counts_mislead: bool = True,
    ) -> Study:
        """With `fields`, exactly those are used, as a model needs. Otherwise, the numbers (`among` some) that vary."""
        candidates = features.numbers if among is None else among
        located, names = Places.of(features), list(candidates if fields is None else fields)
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
        return z_scores(self.values).astype(np.float32, order="C")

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

    def graph(self, options: GraphOptions, edges: Edges | None, *, require_links: bool = True) -> Graph:
        return self._among_usable(build(self.features, self.located, options, edges, require_links=require_links))

    def touching(self, graph: Graph, options: GraphOptions, edges: Edges | None) -> Graph:
        """The Queen links among the areas, provided that most of them touch; otherwise `graph`, made by `options`."""
        if self.located.are_polygons and (edges or kind_of(self.located, options) != "Queen"):
            queen = self._among_usable(contiguity(self.located, tolerance=options.tolerance))
            return queen if (queen.degrees > 0).mean() > 0.5 else graph
        return graph
