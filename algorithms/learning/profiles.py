"""What marks each class out."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..runtime.feedback import InputError
from ..tables.data import Table
from ..tables.moments import mean_and_spread
from .legend import Legend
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
        """The variables that differ most between the classes, grouped by the class in which each is highest."""
        z = np.nan_to_num(self.z)
        chosen = np.argsort(-(self.shares @ z**2), kind="stable")[:count].tolist()
        return sorted(chosen, key=lambda i: (z[:, i].argmax(), -z[:, i].max()))

    def marks(self, label: int, sign: int, most: int) -> list[int]:
        """The variables on which a class is furthest above (1), below (-1) or away from (0) the mean."""
        z = np.nan_to_num(self.z[label])
        strength = z * sign if sign else np.abs(z)
        return [int(i) for i in np.argsort(-strength, kind="stable")[:most] if strength[i] > NOTABLE]

    def legend(self) -> Legend:
        """A short name for each class. What a class has much of says more than what it lacks."""
        names = []
        for label, z in enumerate(np.nan_to_num(self.z)):
            marks = sorted(self.marks(label, 0, 12), key=lambda i: -abs(z[i]) * (1.5 if z[i] > 0 else 1))[:2]
            words = [f"{'high' if z[i] > 0 else 'low'} {_brief(self.titles[i])}" for i in marks]
            name = ", ".join(words) or "near the average"
            names.append(name[0].upper() + name[1:])
        return Legend.named(names)

    def table(self, legend: Legend) -> Table:
        """A row for each class and variable."""
        classes, width = self.means.shape
        return Table(
            {
                "class": np.repeat(np.arange(1, classes + 1), width),
                "label": np.repeat(legend.names, width),
                "areas": np.repeat(self.sizes, width),
                "field": np.tile(self.fields, classes),
                "alias": np.tile(self.titles, classes),
                "mean": self.means.ravel(),
                "index": self.index.ravel(),
                "z": self.z.ravel(),
            }
        )


def _brief(title: str) -> str:
    """The end of a census header, such as 'Tenure: Owned', is what tells it from the others."""
    title = title if " " in title else re.sub(r"^(r\d+_)?pct_", "", title).replace("_", " ")
    tail = title.rpartition(": ")[2] if len(title) > 36 else title
    return textwrap.shorten(tail, 40, placeholder="…") if " " in tail[:36] else tail[:40]
