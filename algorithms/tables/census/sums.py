"""Finds the columns of a table that add up to others.

Candidates come from runs of adjacent columns, and from non-negative least squares, which finds parts wherever they
lie. Either way, a candidate counts only if its sum is then seen to equal the total, but for rounding.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .columns import Column

MOST_ROWS = 1000
MOST_CANDIDATES = 400
"""The parts of a total are looked for among so many of the nearest columns."""
PERTURBATION = 3
"""Offices change each small count by about this much at most, to keep people's answers private."""


@dataclass(frozen=True)
class Sum:
    """The `parts` of one way of making up a total, and whether they make it up exactly."""

    parts: list[Column]
    exact: bool


def rounding_step(values: np.ndarray) -> float:
    """What a column's values are all multiples of: 5 if they are rounded to that, or 0.1 if they have one decimal."""
    known = values[~np.isnan(values)]
    fits = (
        step
        for step in (100, 10, 5, 3, 1, 0.1, 0.01, 0.001)
        if np.allclose(known / step, (known / step).round(), 0, 1e-6)
    )
    return next(fits, 1e-4)


def never_exceeds(part: np.ndarray, total: np.ndarray) -> bool:
    """Whether some counts stay within a total, but for rounding in a few areas."""
    excess = part - total
    if not (excess > 1e-6).any():
        return bool((excess <= 0).any())
    excess = excess[~np.isnan(excess)]
    return bool((excess > 1e-6).mean() <= 0.05 and excess.max() <= 4 * PERTURBATION)


class _Search:
    """The search within one table. Columns are known by their places, and `values` has a row for each sampled area."""

    def __init__(self, columns: Sequence[Column], perturbed: bool) -> None:
        self.perturbed = perturbed
        values = np.column_stack([column.numbers for column in columns])
        values[values < 0] = np.nan
        fullest = np.argsort(np.isnan(values).sum(axis=1), kind="stable")[: max(len(values) // 2, MOST_ROWS)]
        self.values = values[fullest[:: len(fullest) // MOST_ROWS + 1]]
        self.filled = np.nan_to_num(self.values)
        self.sizes = self.filled.sum(axis=0) / np.maximum((~np.isnan(self.values)).sum(axis=0), 1)
        self.steps = np.array([rounding_step(column) for column in self.values.T])
        self.tables = np.array([column.header.us_table for column in columns])

    def candidates(self, total: int) -> np.ndarray:
        """The columns that could be parts of `total`."""
        excess = np.nan_to_num(self.values - self.values[:, [total]])
        slack = 4 * max(PERTURBATION, self.steps[total])
        within = (excess.max(axis=0) <= slack) & (self.sizes < self.sizes[total]) & (self.tables == self.tables[total])
        found = np.flatnonzero(within)
        return np.sort(found[np.argsort(np.abs(found - total), kind="stable")[:MOST_CANDIDATES]])

    def error(self, total: int, parts: np.ndarray) -> float | None:
        """The typical gap between a total and the sum of some parts, or None if rounding doesn't explain it."""
        gaps = self.values[:, parts].sum(axis=1) - self.values[:, total]
        rows = ~np.isnan(gaps) & (self.values[:, total] > 0)
        if rows.sum() < min(2, len(rows)) or np.count_nonzero(self.filled[rows][:, parts].sum(axis=0)) < 2:
            return None
        gaps, step = gaps[rows], float(self.steps[[total, *parts]].min())
        if np.mean(np.abs(gaps) <= 1e-6 * self.sizes[total]) >= 0.95:
            return 0.0
        typical, spread = float(np.sqrt(np.mean(np.square(gaps)))), float(self.values[rows, total].std())
        # Rounding and perturbation are small beside the differences between areas, and go both ways.
        beyond_chance = len(gaps) >= 10 or typical ** (len(gaps) - 1) < 1e-4 * spread ** (len(gaps) - 1)
        allowed = (PERTURBATION if self.perturbed and step == 1 and beyond_chance else step) * np.sqrt(len(parts) + 1)
        unbiased = abs(gaps.mean()) <= typical * (0.3 + 2 / np.sqrt(len(gaps)))
        second_part = np.sort(self.sizes[parts])[-2]
        return typical if typical <= min(allowed, spread / 3, second_part / 2) and unbiased else None

    def without_strays(self, total: int, parts: np.ndarray) -> np.ndarray:
        """The parts of an exact sum, less any that passed only by being nearly always 0, and spoil it elsewhere."""
        gaps = self.values[:, parts].sum(axis=1) - self.values[:, total]
        spoilt, present = np.abs(gaps) > 1e-6 * self.sizes[total], self.filled[:, parts] > 0
        return parts[~(present.any(axis=0) & (spoilt[:, None] | ~present).all(axis=0))]

    def runs(self, total: int, among: np.ndarray) -> Iterator[np.ndarray]:
        """The runs of adjacent candidates whose means add up to about the total's."""
        ends = np.concatenate([[0], np.cumsum(self.sizes[among])])
        gaps = np.abs(ends[None, :] - ends[:, None] - self.sizes[total])
        starts, stops = np.nonzero(np.triu(gaps <= 0.01 * self.sizes[total] + self.steps[total], 2))
        # Of runs that differ only by columns of zeros, the longest comes first.
        for place in np.lexsort([starts - stops, gaps[starts, stops].round(6)])[:10].tolist():
            yield among[starts[place] : stops[place]]

    def regression(self, total: int, among: np.ndarray) -> Iterator[np.ndarray]:
        """The candidates that get a weight near 1 when the total is regressed on them all."""
        from scipy.optimize import nnls

        rows = ~np.isnan(self.values[:, [total, *among]]).any(axis=1)
        if rows.sum() >= 4:
            try:
                yield among[nnls(self.filled[np.ix_(rows, among)], self.filled[rows, total])[0] > 0.5]
            except RuntimeError:  # it didn't converge
                return

    def best(self, total: int, among: np.ndarray) -> tuple[float, np.ndarray] | None:
        """The parts that come closest to the total, with their error."""
        if len(among) < 2 or self.sizes[among].sum() < 0.9 * self.sizes[total]:
            return None
        found = []
        for propose in (self.runs, self.regression):
            for parts in propose(total, among):
                if len(parts) > 1 and (error := self.error(total, parts)) is not None:
                    if error == 0:
                        return error, self.without_strays(total, parts)
                    found.append((error, parts))
        return min(found, key=lambda pair: pair[0], default=None)


def find_sums(columns: Sequence[Column]) -> dict[Column, list[Sum]]:
    """Each way in which other columns add up to each column: by sex, say, and by age."""
    sums = _find_sums(columns, perturbed=False)
    # Columns that have an exact sum weren't perturbed, so a near miss among them would be a coincidence.
    settled = {each for total in sums for found in sums[total] if found.exact for each in (total, *found.parts)}
    rough = _find_sums([column for column in columns if column not in settled], perturbed=True)
    return sums | {total: found for total, found in rough.items() if found}


def find_percentages(columns: Sequence[Column]) -> set[Column]:
    """The runs of adjacent columns that add up to 100 in every area, but for rounding."""
    found: set[Column] = set()
    small = [column for column in columns if np.nanmax(column.numbers) <= 100]
    for start in range(len(small)):
        sums = np.zeros(1)
        for count, column in enumerate(small[start:], 1):
            sums = sums + column.numbers[:MOST_ROWS]
            gaps = sums[sums > 0] - 100
            if len(gaps) < 3 or gaps.max() > count / 2:
                break
            if count > 1 and np.abs(gaps).max() <= min(count / 2, 3):
                found.update(small[start : start + count])
    return found


def _find_sums(columns: Sequence[Column], *, perturbed: bool) -> dict[Column, list[Sum]]:
    sums: dict[Column, list[Sum]] = {column: [] for column in columns}
    if len(columns) < 3:
        return sums
    search, is_part = _Search(columns, perturbed), np.zeros(len(columns), bool)
    for total in np.argsort(search.sizes, kind="stable").tolist():
        candidates, used = search.candidates(total), np.zeros(len(columns), bool)
        # Subtotals are tried before their own parts, which is why the smaller totals come first.
        for passed_over in (is_part, used):
            while found := search.best(total, candidates[~(passed_over | used)[candidates]]):
                used[found[1]] = True
                sums[columns[total]].append(Sum([columns[place] for place in found[1].tolist()], found[0] == 0))
        is_part |= used
    return sums
