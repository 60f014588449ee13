"""k-means on the areas' own values, plain and refined: what every other method is measured against."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..graphs.graph import Graph
from ..learning.kmeans import kmeans, squared_distances
from ..runtime.feedback import log
from .options import MethodOptions
from .potts import Potts
from .refine import Goal, Refined, refine, unrefined

MISSED = 0.01
"""A cohesion that falls short by more than this hasn't been reached."""


@dataclass(frozen=True)
class Baseline:
    """Each part is computed when it is first needed, and once: refinement and the rivals both use them."""

    scaled: np.ndarray
    graph: Graph
    classes: int
    options: MethodOptions
    _by_cohesion: dict[float | None, tuple[Goal, Refined | None]] = field(default_factory=dict)

    @cached_property
    def centres(self) -> np.ndarray:
        return kmeans(self.scaled, self.classes, seed=self.options.learning.seed, starts=self.options.starts)

    @cached_property
    def labels(self) -> np.ndarray:
        return squared_distances(self.scaled, self.centres).argmin(axis=1)

    @cached_property
    def potts(self) -> Potts:
        return Potts(self.graph, self.classes)

    def _refine(self, cohesion: float | None) -> tuple[Goal, Refined | None]:
        """Classes keep their sizes, unless that puts a cohesion which was asked for out of reach."""
        if cohesion not in self._by_cohesion:
            goal = Goal.of(self.scaled, self.labels, self.classes, cohesion)
            found = refine(self.scaled, self.potts, self.labels, self.classes, goal)
            if cohesion is not None and (not found or found.cohesion < cohesion - MISSED):
                goal = dataclasses.replace(goal, keep_sizes=False)
                found = refine(self.scaled, self.potts, self.labels, self.classes, goal)
            self._by_cohesion[cohesion] = goal, found
        return self._by_cohesion[cohesion]

    @property
    def goal(self) -> Goal:
        return self._refine(self.options.cohesion)[0]

    @cached_property
    def refined(self) -> Refined:
        """Refined as the options ask."""
        if found := self.refined_to(self.options.cohesion):
            return found
        log.warning("Refinement couldn't make the classes more cohesive and keep them all, so they are as k-means'.")
        return unrefined(self.scaled, self.potts, self.centres)

    def refined_to(self, cohesion: float | None) -> Refined | None:
        """Refined as it would be if this were the user's cohesion."""
        return self._refine(cohesion)[1]
