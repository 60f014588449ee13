"""The moves between classes from one year to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..learning.agreement import best_pairs, cross_table
from ..learning.legend import Legend
from ..runtime.feedback import InputError, log
from ..tables.data import Columns
from ..tables.moments import known_mean
from .drift import Drift, rms

KINDS = ("Unchanged", "Near tie", "Firm change", "Changed")
"""What happened to an area. The last is a change whose firmness isn't known."""
RENUMBERED, ENOUGH_AREAS = 0.2, 30
"""Codes are doubted if another pairing keeps this much more of the areas in their class, among at least so many."""
NOTABLE = 0.15
"""The shift, in standard deviations, below which a class or a city is said to have stayed where it was."""


def pair_classes(before: Legend, after: Legend, counts: np.ndarray, how: str) -> tuple[np.ndarray, bool]:
    """The earlier class that each later one continues, or -1; and whether they were paired by their shared areas."""
    by_code = np.array([before.codes.index(code) if code in before.codes else -1 for code in after.codes])
    if how == "By code":
        return by_code, False
    earlier, later = best_pairs(-counts)
    if how == "By shared areas" or (by_code < 0).all():
        by_areas = np.full(len(after), -1)
        by_areas[later] = np.where(counts[earlier, later] > 0, earlier, -1)
        pairs = [f"{before.codes[old]} with {after.codes[new]}" for new, old in enumerate(by_areas) if old >= 0]
        log.info(f"The two years' classes are paired by their shared areas: {', '.join(pairs)}.")
        return by_areas, True
    kept = counts[by_code, np.arange(len(after))][by_code >= 0].sum() / counts.sum()
    best = counts[earlier, later].sum() / counts.sum()
    if counts.sum() >= ENOUGH_AREAS and best - kept > RENUMBERED:
        raise InputError(
            f"The class codes seem to mean different things in the two years: {kept:.0%} of the areas keep their "
            f"code, and {best:.0%} would keep their class if the codes were paired differently. If the years were "
            "classified separately, set PAIR_CLASSES to 'By shared areas'. If the codes are right, set it to 'By code'."
        )
    return by_code, False


def common_numbers(partners: np.ndarray, earlier_classes: int) -> np.ndarray:
    """A number for each later class: that of the earlier one which it continues, or else a new one."""
    return np.where(partners >= 0, partners, earlier_classes + np.cumsum(partners < 0) - 1)


@dataclass(frozen=True)
class Transitions:
    """The areas that have a class in both years, which are the later layer's `rows`.

    Each pair holds the earlier year and then the later. `labels` are places in the `legends`, and `partners` gives
    the earlier class that each later one continues, or -1. `firmness` is NaN where nothing tells it.
    """

    rows: np.ndarray
    legends: tuple[Legend, Legend]
    labels: tuple[np.ndarray, np.ndarray]
    partners: np.ndarray
    firmness: np.ndarray
    least_firmness: float
    people: np.ndarray | None
    drift: Drift | None

    @cached_property
    def changed(self) -> np.ndarray:
        return self.labels[0] != self.partners[self.labels[1]]

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each area's place in KINDS."""
        return np.select([~self.changed, np.isnan(self.firmness), self.firmness < self.least_firmness], [0, 3, 1], 2)

    def counts(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The areas that went from each earlier class to each later one."""
        return cross_table(self.labels[0][among], self.labels[1][among], (len(self.legends[0]), len(self.legends[1])))

    def table(self) -> Columns:
        """A row for each move that some area made, staying put included."""
        counts, (before, after) = self.counts(), self.legends
        old, new = np.nonzero(counts)
        people = np.full(counts.size, np.nan)
        if self.people is not None:
            people = np.bincount(self.labels[0] * len(after) + self.labels[1], self.people, counts.size)
        firm, ties = (np.ma.masked_array(self.counts(self.kinds == kind)[old, new]) for kind in (2, 1))
        if np.isnan(self.firmness).all():
            firm[:] = ties[:] = np.ma.masked
        return {
            "class_before": np.array(before.values)[old],
            "name_before": np.array(before.names)[old],
            "class_after": np.array(after.values)[new],
            "name_after": np.array(after.names)[new],
            "changed": old != self.partners[new],
            "areas": counts[old, new],
            "share": 100 * counts[old, new] / counts.sum(axis=1)[old],
            "firm": firm,
            "near_ties": ties,
            "population": people.reshape(counts.shape)[old, new],
        }

    def classes(self) -> Columns:
        """A row for each earlier class, and then for each that is new: its size in both years, and how it moved."""
        (before, after), counts = self.legends, self.counts()
        numbers, new = common_numbers(self.partners, len(before)), np.flatnonzero(self.partners < 0)
        sizes = np.r_[counts.sum(axis=1), np.zeros(len(new), np.int64)]
        stayed = np.bincount(self.labels[0][~self.changed], minlength=len(sizes))
        blank = np.full(len(sizes), np.nan)
        return {
            "class": np.array(before.codes + [after.codes[label] for label in new]),
            "name": np.array(before.names + [after.names[label] for label in new]),
            "areas_before": sizes,
            "areas_after": np.bincount(numbers[self.labels[1]], minlength=len(sizes)),
            "stayed": np.divide(100 * stayed, sizes, blank.copy(), where=sizes > 0),
            "shift": rms(self.drift.class_shifts + self.drift.city) if self.drift else blank,
            "own_shift": rms(self.drift.class_shifts) if self.drift else blank,
            "verdict": np.array(self._verdicts() if self.drift else [""] * len(sizes)),
        }

    def _verdicts(self) -> list[str]:
        if self.drift is None:
            return []
        whole, own = rms(self.drift.class_shifts + self.drift.city), rms(self.drift.class_shifts)
        cases = {
            "": np.isnan(whole),
            "Stayed where it was": whole < NOTABLE,
            "Moved with the city": own < np.maximum(rms(self.drift.city), NOTABLE),
        }
        return list(np.select(list(cases.values()), list(cases), "Moved on its own"))


def shifts_table(fields: Sequence[str], titles: Sequence[str], years: Sequence[np.ndarray], drift: Drift) -> Columns:
    """A row for each variable, with the whole city's mean in each year, starting with those that shifted most."""
    both = ~np.isnan(years[0] + years[1])
    before, after = (known_mean(np.where(both, values, np.nan)) for values in years)
    columns = {"field": np.array(fields), "alias": np.array(titles), "before": before, "after": after, "z": drift.city}
    return {name: column[np.argsort(-np.abs(drift.city), kind="stable")] for name, column in columns.items()}
