"""k-means on the areas' own values, plain and refined: what every other method is measured against."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..graphs.graph import Graph
from ..learning.kmeans import kmeans, squared_distances
from ..runtime.feedback import log
from .options import MethodOptions
from .potts import Potts
from .refine import Goal, Refined, refine, unrefined


@dataclass(frozen=True)
class Baseline:
    """Each part is computed when it is first needed, and once: refinement and the rivals both use them."""

    scaled: np.ndarray
    graph: Graph
    classes: int
    options: MethodOptions

    @cached_property
    def centres(self) -> np.ndarray:
        return kmeans(self.scaled, self.classes, seed=self.options.learning.seed, starts=self.options.starts)

    @cached_property
    def labels(self) -> np.ndarray:
        return squared_distances(self.scaled, self.centres).argmin(axis=1)

    @cached_property
    def potts(self) -> Potts:
        return Potts(self.graph, self.classes)

    @cached_property
    def goal(self) -> Goal:
        return Goal.of(self.scaled, self.labels, self.classes, self.options.cohesion)

    @cached_property
    def refined(self) -> Refined:
        """Refined as the options ask."""
        if found := refine(self.scaled, self.potts, self.labels, self.classes, self.goal):
            return found
        log.warning("Refinement couldn't make the classes more cohesive and keep them all, so they are as k-means'.")
        return unrefined(self.scaled, self.potts, self.centres)

    def refined_to(self, cohesion: float) -> np.ndarray:
        """The labels when refined to another cohesion."""
        goal = Goal.of(self.scaled, self.labels, self.classes, cohesion)
        found = refine(self.scaled, self.potts, self.labels, self.classes, goal)
        return found.labels if found else self.labels
