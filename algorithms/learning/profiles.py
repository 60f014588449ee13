"""What marks each class out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.feedback import InputError
from ..tables.moments import mean_and_spread
from .wording import Term, terms_for

NOTABLE = 0.25
"""A class's mean z-score below which a variable doesn't mark it out."""


def head_counts(population: np.ndarray) -> np.ndarray:
    """The people in each area, where a missing value counts as none."""
    people = np.where(np.isfinite(population), population, 0)
    if (people < 0).any():
        raise InputError(
            f"The POPULATION field has negative values, such as {people.min():g}. If that is a code for no data, "
            "list it in MISSING."
        )
    if not people.any():
        raise InputError("The POPULATION field is empty or 0 in every area. Choose the field that counts people.")
    return people


@dataclass(frozen=True)
class Profiles:
    """The mean of each variable in each class, weighted by people where their numbers are known.

    `means`, `z` and `index` are classes by variables, and `overall` is the mean of all areas. `z` is a class's distance
    from that mean in standard deviations. An index is 100 at that mean. `sizes` counts each class's areas, and
    `population` its people. `terms` holds the words for each variable.
    """

    fields: Sequence[str]
    titles: Sequence[str]
    terms: Sequence[Term]
    sizes: np.ndarray
    population: np.ndarray | None
    overall: np.ndarray
    means: np.ndarray
    z: np.ndarray
    index: np.ndarray

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        classes: int,
        fields: Sequence[str],
        titles: Sequence[str],
        population: np.ndarray | None = None,
    ) -> Profiles:
        """Rows with a label of -1 count only toward the mean of all areas."""
        people = None if population is None else head_counts(population)
        # A class in which nobody lives still has a profile: the plain mean of its areas.
        weights = np.ones(len(labels)) if people is None else people + 1e-12 * people.mean()
        members = sparse.csr_array((weights, (labels + 1, np.arange(len(labels)))), (classes + 1, len(labels)))
        known = ~np.isnan(values)
        sums = members @ (values if known.all() else np.where(known, values, 0))
        totals = members.sum(axis=1)[:, None] if known.all() else members @ known
        with np.errstate(invalid="ignore"):
            means, overall = (sums / totals)[1:], sums.sum(axis=0) / totals.sum(axis=0)
        spread = mean_and_spread(values)[1]
        z = (means - overall) / np.where(spread > 0, spread, np.inf)
        # An index means nothing for a variable that can be negative.
        base = np.where((np.fmin.reduce(values) >= 0) & (overall > 0), overall, np.nan)
        sizes = np.bincount(labels + 1, minlength=classes + 1)[1:]
        counts = None if people is None else np.bincount(labels + 1, people, classes + 1)[1:]
        terms = terms_for(fields, titles, values)
        return cls(fields, titles, terms, sizes, counts, overall, means, z, 100 * means / base)

    @property
    def shares(self) -> np.ndarray:
        """Each class's percentage of the people, or of the areas if there is no population."""
        amounts = self.sizes if self.population is None else self.population
        return 100 * amounts / (amounts.sum() or 1)

    def most_telling(self, count: int) -> list[int]:
        """The variables that differ most between the classes, grouped by the class in which each is highest.

        Each further variable from one topic counts for less, so that no single table crowds out the others.
        """
        z, seen = np.nan_to_num(self.z), Counter[str]()
        variances = self.shares @ z**2
        for i in np.argsort(-variances, kind="stable").tolist():
            seen[self.terms[i].topic] += 1
            variances[i] /= seen[self.terms[i].topic]
        chosen = np.argsort(-variances, kind="stable")[:count].tolist()
        return sorted(chosen, key=lambda i: (z[:, i].argmax(), -z[:, i].max()))
