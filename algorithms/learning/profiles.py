"""What marks each class out."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..tables.data import Table
from ..tables.moments import known_mean, z_scores
from .kmeans import known_means
from .legend import Legend

NOTABLE = 0.25
"""A class's mean z-score below which a variable doesn't mark it out."""


@dataclass(frozen=True)
class Profiles:
    """`means`, `z` and `index` are classes by variables. An index is 100 at the mean of all areas."""

    fields: Sequence[str]
    titles: Sequence[str]
    sizes: np.ndarray
    overall: np.ndarray
    means: np.ndarray
    z: np.ndarray
    index: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, labels: np.ndarray, classes: int, fields: Sequence[str], titles: Sequence[str]
    ) -> Profiles:
        """Rows with a label of -1 count only toward the mean of all areas."""
        means = known_means(values, labels + 1, classes + 1)[1:]
        overall = known_mean(values)
        # An index means nothing for a variable that can be negative.
        base = np.where((np.fmin.reduce(values) >= 0) & (overall > 0), overall, np.nan)
        z = z_scores(means, values)
        sizes = np.bincount(labels + 1, minlength=classes + 1)[1:]
        return cls(fields, titles, sizes, overall, means, z, 100 * means / base)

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
