"""Profiles an existing classification: its people, its variables, its make-up by group, and a list set against it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..learning.description import Tier
from ..runtime.feedback import InputError, log
from ..tables.categories import natural_order
from ..tables.data import Columns, Features
from .penetration import Penetration, freeman_tukey, weights_are_counts
from .records import Placed


@dataclass(frozen=True)
class Base:
    """The areas that a list is set against: the layer's `rows` that have a class, with their `labels` and `people`.

    With no population, each area counts as one person. An area whose population is missing has NaN.
    """

    rows: np.ndarray
    labels: np.ndarray
    people: np.ndarray
    classes: int

    def by_class(self) -> np.ndarray:
        return np.bincount(self.labels, np.nan_to_num(self.people), self.classes)

    def places(self, row_count: int) -> np.ndarray:
        """Each of the layer's rows as a place among `rows`, or -1 if it has no class or no known population."""
        known, places = np.flatnonzero(~np.isnan(self.people)), np.full(row_count, -1)
        places[self.rows[known]] = known
        return places


@dataclass(frozen=True)
class ListProfile:
    """A list set against the classes. `actual` and `expected` have a row for each area of the base.

    An area's expected count is its population times its class's rate, and its gap is the actual count less that, in
    standard errors. Of the list's `records`, some are `unmatched` to any area, `outside_base` in an area with no
    class or population, or `unweighted`, and those aren't counted.
    """

    name: str
    penetration: Penetration
    actual: np.ndarray
    expected: np.ndarray
    gaps: np.ndarray
    records: int
    unmatched: int
    outside_base: int
    unweighted: int
    on_border: int
    weights_counted: bool

    @classmethod
    def of(
        cls, records: Features, weight_field: str | None, kind: str, placed: Placed, base: Base, row_count: int
    ) -> ListProfile:
        """`kind` says what the weights are: Counts, Amounts, or Auto to decide from the list."""
        weights = records.matrix([weight_field])[:, 0] if weight_field else np.ones(len(records))
        if (weights < 0).any():
            raise InputError(
                f"Field '{weight_field}' of '{records.name}' has negative weights. Filter those records out, or list "
                "the value in MISSING if it is a code for no data."
            )
        areas = np.append(base.places(row_count), -1)[placed.areas]
        unmatched, in_base = int((placed.areas < 0).sum()), int((areas >= 0).sum())
        used = (areas >= 0) & ~np.isnan(weights)
        areas, weights = areas[used], weights[used]
        if not weights.any():
            raise InputError(
                f"No record of '{records.name}' both lies in an area with a class and a population, and has a weight "
                "above 0. Check CLASS_FIELD, POPULATION and WEIGHT_FIELD."
            )
        counted = not weight_field or kind == "Counts"
        if weight_field and kind == "Auto":
            counted = weights_are_counts(weights, areas, len(base.rows))
        people = base.by_class()
        penetration = Penetration.of(people, base.labels[areas], weights, counted=counted)
        rates = np.divide(penetration.counts, people, out=np.full(base.classes, np.nan), where=people > 0)
        actual = np.where(np.isnan(base.people), np.nan, np.bincount(areas, weights, len(base.rows)))
        left_out = unmatched, len(records) - unmatched - in_base, in_base - len(areas)
        expected = base.people * rates[base.labels]
        dispersion = 1 if counted else weights @ weights / weights.sum()
        gaps = freeman_tukey(actual / dispersion, np.where(expected > 0, expected, np.nan) / dispersion)
        found = cls(
            records.name, penetration, actual, expected, gaps, len(records), *left_out, placed.on_border, counted
        )
        for note in found.notes():
            log.warning(note)
        return found

    @property
    def matched(self) -> int:
        return self.records - self.unmatched - self.outside_base - self.unweighted

    def notes(self) -> list[str]:
        """What became of the records that weren't simply counted."""
        fates = {
            "Records that fall in no area, and are left out": self.unmatched,
            "Records in an area with no class or no known population, which are left out": self.outside_base,
            "Records with no weight, which are left out": self.unweighted,
            "Records on a border or where areas overlap, which are counted once": self.on_border,
        }
        return [f"{fate}: {count:,} of {self.records:,}." for fate, count in fates.items() if count]


@dataclass(frozen=True)
class MakeUp:
    """The classes within each group of areas, such as a ward. The arrays are groups by classes."""

    field: str
    groups: list[str]
    areas: np.ndarray
    people: np.ndarray
    actual: np.ndarray | None
    expected: np.ndarray | None

    @classmethod
    def of(cls, features: Features, field: str, base: Base, listed: ListProfile | None) -> MakeUp:
        values = [features.text[field][row] for row in base.rows.tolist()]
        places = {group: place for place, group in enumerate(natural_order(set(values)))}
        cells = np.array([places[value] for value in values]) * base.classes + base.labels

        def sums(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(cells, np.nan_to_num(amounts), len(places) * base.classes).reshape(len(places), -1)

        counts = (sums(listed.actual), sums(listed.expected)) if listed else (None, None)
        return cls(field, list(places), sums(np.ones(len(cells))).astype(np.int64), sums(base.people), *counts)

    @property
    def shares(self) -> np.ndarray:
        """Each class's percentage of its group's people."""
        totals = self.people.sum(axis=1, keepdims=True)
        return 100 * self.people / np.where(totals > 0, totals, np.nan)

    def columns(self, tier: Tier) -> Columns:
        """A row for each class that each group has."""
        group, label = cells = np.nonzero(self.areas)
        columns = {
            "group": np.array(self.groups)[group],
            "class": np.array(tier.legend.values)[label],
            "name": np.array(tier.legend.names)[label],
            "areas": self.areas[cells],
            "population": np.where(tier.profiles.population is None, np.nan, self.people[cells]),
            "share": self.shares[cells],
        }
        if self.actual is not None and self.expected is not None:
            columns |= {"actual": self.actual[cells], "expected": self.expected[cells]}
        return columns
