"""k-means on the areas' own values, plain and refined: what every other method is measured against."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..learning.kmeans import distinct_rows, squared_distances
from ..runtime.feedback import log
from .areas import Areas
from .options import MethodOptions
from .refine import Goal, Refined, refine, unrefined

MISSED = 0.01
"""A cohesion that falls short by more than this hasn't been reached."""


@dataclass(frozen=True)
class Baseline:
    """Each part is computed when it is first needed, and once: refinement and the rivals both use them."""

    areas: Areas
    classes: int
    options: MethodOptions

    @property
    def centres(self) -> np.ndarray:
        return self.areas.kmeans.centres(self.classes, seed=self.options.learning.seed, starts=self.options.starts)

    @cached_property
    def labels(self) -> np.ndarray:
        return squared_distances(self.areas.scaled, self.centres).argmin(axis=1)

    def _refine(self, cohesion: float | None) -> tuple[Goal, Refined | None]:
        """Classes keep their sizes, unless that puts a cohesion which was asked for out of reach."""
        known, key = self.areas.refinements, (self.classes, self.options.learning.seed, self.options.starts, cohesion)
        if key not in known:
            goal = Goal.of(self.areas, self.labels, self.classes, cohesion)
            found = refine(self.areas, self.labels, self.classes, goal)
            if cohesion is not None and (not found or found.cohesion < cohesion - MISSED):
                goal = dataclasses.replace(goal, keep_sizes=False)
                found = refine(self.areas, self.labels, self.classes, goal)
            known[key] = goal, found
        return known[key]  # type: ignore[no-any-return]

    def work_ahead(self) -> None:
        """Compute now what refinement will need. If there are too few different areas, a later step says so."""
        if self.options.refines and distinct_rows(self.areas.scaled, self.classes) == self.classes:
            self._refine(self.options.cohesion)

    @property
    def goal(self) -> Goal:
        return self._refine(self.options.cohesion)[0]

    @cached_property
    def refined(self) -> Refined:
        """Refined as the options ask."""
        if found := self.refined_to(self.options.cohesion):
            return found
        log.warning("Refinement couldn't make the classes more cohesive and keep them all, so they are as k-means'.")
        return unrefined(self.areas.scaled, self.areas.potts, self.centres)

    def refined_to(self, cohesion: float | None) -> Refined | None:
        """Refined as it would be if this were the user's cohesion."""
        return self._refine(cohesion)[1]
