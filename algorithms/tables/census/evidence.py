"""Decides, from the numbers and the headers, what each column of a table is. Nothing is divided without support."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..codes import are_row_numbers
from ..variables import varies
from .columns import COUNT, NONE, TOTAL, VALUE, Column
from .headers import FIRST_LINE, words
from .sums import Sum, find_percentages, find_sums, never_exceeds, rounding_step

NO_TOTAL = "It may be a count, but nothing shows its total."


def sort_out(columns: Sequence[Column]) -> None:
    """Mark the columns that are plainly no variable."""
    names = {(column.table, column.name.upper()) for column in columns}
    for column in columns:
        header, unread = column.header, column.values is None
        if column.role:
            continue
        if header.is_margin or any((column.table, name) in names for name in _estimates_of(column.name.upper())):
            column.decide(NONE, "It is a margin of error or an annotation.")
        elif header.is_date or header.is_code:
            column.decide(NONE, "It is a date." if header.is_date else "It is a code or a position.")
        elif unread and not column.problem:
            column.decide(NONE, "It holds text.")
        elif not unread and not _has_values(column):
            column.decide(NONE, "It has no values for these areas.")


def _estimates_of(name: str) -> list[str]:
    """What a margin's estimate would be called: ownedE for ownedM, as tidycensus writes, or E_POV for M_POV."""
    return [f"{name[:-1]}E"] * name.endswith("M") + [f"E{name[1:]}"] * name.startswith(("M_", "MP_"))


def _has_values(column: Column) -> bool:
    return column.values is not None and not np.isnan(column.values).all()


def _is_whole(column: Column) -> bool:
    return rounding_step(column.numbers) >= 1


def _has_negatives(column: Column) -> bool:
    """Whether a column really goes below zero. One or two negative values are more likely codes for no data."""
    return len(np.unique(column.numbers[column.numbers < 0])) > 2


def _descendants(column: Column, sums: dict[Column, list[Sum]], *, exact: bool = False) -> set[Column]:
    found: set[Column] = set()
    waiting = [column]
    while waiting:
        parts = {part for each in sums[waiting.pop()] if each.exact or not exact for part in each.parts} - found
        found |= parts
        waiting += parts
    return found


def _adds_up_counts(total: Column, parts: set[Column]) -> bool:
    """Percentages and rates add up too, and mustn't be divided again."""
    if total.header.is_measure_of_its_own or (total.header.is_measure and not total.header.is_total):
        return False
    small = np.nanmax(total.numbers) <= 100.5
    return not (small and any(not _is_whole(part) or part.header.is_measure_of_its_own for part in parts))


class Evidence:
    """What one table's sums and headers show."""

    def __init__(self, columns: Sequence[Column]) -> None:
        # A column that the user leaves out still shows that the others add up.
        self.columns = [
            column for column in columns if column.role != NONE or (column.is_ruled and _has_values(column))
        ]
        amounts = [column for column in self.columns if not _has_negatives(column)]
        amounts = [column for column in amounts if not (column.percent_signs or column.header.is_office_percentage)]
        self.sums, self.percentages = find_sums(amounts), find_percentages(amounts)
        self.members = {column: _descendants(column, self.sums) for column in amounts}
        for column in amounts:
            column.parts = [part for each in self.sums[column] for part in each.parts]
        self._adopt_subtotals()
        self._part_units()
        inner = set().union(*self.members.values())
        self.sum_totals = [c for c in amounts if c.parts and c not in inner and _adds_up_counts(c, self.members[c])]
        self.counted = set(self.sum_totals).union(*(self.members[total] for total in self.sum_totals))
        self.added_measures = (inner | {column for column in amounts if column.parts}) - self.counted
        self.stated_totals = [
            column
            for column in amounts
            if (column.header.is_total or column.header.scope is not None)
            and column.role != NONE
            and (_is_whole(column) or not column.header.us_table)  # the Bureau's counts are whole
            and (column in self.counted or not (column.header.is_measure or column in self.added_measures))
        ]

    def _adopt_subtotals(self) -> None:
        """A subtotal belongs to any larger total that has all of its parts."""
        sizes = {column: np.nanmean(column.numbers) for column in self.members if column.parts}
        for total in sizes:
            for subtotal in sorted(sizes, key=lambda column: sizes[column]):
                within = any(self.members[total].issuperset(each.parts) for each in self.sums[subtotal])
                if within and sizes[subtotal] < 0.999 * sizes[total] and never_exceeds(subtotal.numbers, total.numbers):
                    self.members[total] |= {subtotal, *self.members[subtotal]}

    def _part_units(self) -> None:
        """Households may be part of dwellings, but owners are still a share of households."""
        for subtotal in (column for column in self.members if column.parts and column.header.unit):
            for total in self.members:
                if (
                    subtotal in self.members[total]
                    and total.header.is_total
                    and total.header.unit != subtotal.header.unit
                ):
                    self.members[total] -= {subtotal, *self.members[subtotal]}

    def sum_total(self, column: Column) -> Column | None:
        """The grand total that a column helps to add up to."""
        totals = [total for total in self.sum_totals if column in self.members[total]]

        def fit(total: Column) -> tuple[bool, bool, float, bool, int]:
            exact = column in _descendants(total, self.sums, exact=True)
            size, earliness = float(np.nanmean(total.numbers)), -self.columns.index(total)
            return _in_scope(column, total), exact, size, total.header.is_total, earliness

        return max(totals, key=fit) if len(totals) > 1 else next(iter(totals), None)

    def stated_total(self, column: Column) -> list[Column]:
        """The totals whose headers say that they cover a column, which never exceeds them. One is needed."""
        totals = [total for total in self.stated_totals if total is not column and _may_cover(total, column)]
        if scoped := [total for total in totals if _in_scope(column, total)]:
            depth = max(len(total.header.scope or ()) for total in scoped)
            return [total for total in scoped if len(total.header.scope or ()) == depth]
        # A header such as "persons" doesn't say what it covers, so a total with parts of its own stays apart.
        totals = [total for total in totals if total.header.scope is None and len(total.header.path) == 1]
        totals = [total for total in totals if not column.header.differs_from(total.header)]
        if column.parts:
            return [total for total in totals if _split_alike(column, total)]
        if column.header.is_total:
            return []
        return [total for total in totals if words(column.name).startswith(f"{words(total.name)} ")] or totals

    def grand_total(self, column: Column, seen: frozenset[Column] = frozenset()) -> tuple[Column | None, str]:
        """What a column is divided by, following subtotals upwards, and why; or None, and why there is none."""
        if total := self.sum_total(column):
            above = self.grand_total(total, seen | {column})[0] if total not in seen else None
            return above or total, f"It is among the columns that add up to '{total.name}'."
        stated = [total for total in self.stated_total(column) if total not in seen]
        tops = {self.grand_total(total, seen | {column})[0] or total for total in stated}
        if len(tops) > 1:
            names = " or ".join(sorted(f"'{total.name}'" for total in tops)[:3])
            return None, f"It may be a count, but its total isn't clear: {names}."
        if tops:
            return tops.pop(), f"The header of '{stated[0].name}' calls that a total, and this never exceeds it."
        twins = (
            c for c in self.counted if self.sum_total(c) and np.array_equal(c.numbers, column.numbers, equal_nan=True)
        )
        if not column.parts and (twin := min(twins, key=self.columns.index, default=None)) and twin not in seen:
            return self.grand_total(twin, seen | {column})[0], f"It is the same as the count '{twin.name}'."
        return None, NO_TOTAL


def _in_scope(column: Column, total: Column) -> bool:
    """Whether a column's header puts it beneath a total, as "Tenure: Owned" is beneath "Tenure: All households"."""
    scope, own = total.header.scope, column.header.scope
    if scope is None or column.header.us_table != total.header.us_table:
        return False
    return column.header.path[: len(scope)] == scope and (own is None or len(own) > len(scope))


def _may_cover(total: Column, column: Column) -> bool:
    """Whether a column behaves as a count of a total: it stays within it, is whole if that is, and grows with it."""
    if not never_exceeds(column.numbers, total.numbers) or (_is_whole(total) and not _is_whole(column)):
        return False
    known = (column.numbers >= 0) & (total.numbers > 0)
    counts, totals = column.numbers[known], total.numbers[known]
    if total.header.scope or len(totals) < 20 or np.quantile(totals, 0.9) < 4 * np.quantile(totals, 0.1):
        return True
    # In the larger half of such unequal areas, a count is far larger; an age or a class number is not.
    larger = totals > np.median(totals)
    return bool(
        not counts[~larger].any() or np.median(counts) == 0 or counts[larger].mean() > 1.3 * counts[~larger].mean()
    )


def _split_alike(column: Column, total: Column) -> bool:
    """Whether a column is split as a total is, as Born_here_P is into _M and _F where Tot_P is too."""

    def ending(each: Column) -> str:
        return words(each.name).rpartition(" ")[2]

    return ending(column) == ending(total) and {*map(ending, column.parts)} <= {*map(ending, total.parts)}


def _why_not_a_count(column: Column, evidence: Evidence) -> tuple[str, str] | None:
    """The role of a column that is in no sum of counts, and the reason, if it can't be a count."""
    known = column.numbers[~np.isnan(column.numbers)]
    if column.percent_signs or column.header.is_measure or column in evidence.added_measures:
        return VALUE, "It is a rate, an average, a density or the like."
    if column in evidence.percentages:
        return VALUE, "It is among columns that add up to 100."
    if _has_negatives(column):
        return VALUE, "It has negative values."
    # A flag: if it were a count, so many ones would come with some twos.
    if set(known) == {0, 1} and len(known) * known.mean() ** 2 > 10:
        return VALUE, "It is only ever 0 or 1."
    if len(known) >= 10 and len(np.unique(known)) == len(known) and are_row_numbers([f"{value:g}" for value in known]):
        return NONE, "It numbers the rows."
    if "year" in words(column.name).split() and known.min() >= 1800 and known.max() <= 2100 and np.ptp(known) <= 10:
        return NONE, "It is a date."
    if len(known) >= 10 and known.any() and not column.header.is_total and not varies(known[:, None])[0]:
        return NONE, "It is the same in every area."
    return None


def decide(columns: Sequence[Column]) -> None:
    """Give a role to each of a table's columns that the user's rules have left without one."""
    waiting = [column for column in columns if not column.role]
    if not waiting:
        return
    evidence = Evidence(columns)
    whole_counts = all(map(_is_whole, evidence.sum_totals))
    for column in waiting:
        if column not in evidence.counted and (found := _why_not_a_count(column, evidence)):
            column.decide(*found)
            continue
        total, reason = evidence.grand_total(column)
        siblings = [each for each in evidence.columns if each.header.us_table == column.header.us_table]
        if total:
            column.decide(COUNT, reason, total)
        elif column.parts or (column.header.is_total and column in evidence.stated_totals):
            column.decide(TOTAL, "Other columns add up to it." if column.parts else "Its header calls it a total.")
        elif not _is_whole(column) and reason == NO_TOTAL and whole_counts:
            column.decide(VALUE, "It isn't a whole number, and has no total.")
        elif len(siblings) == 1 and (not column.header.us_table or FIRST_LINE.fullmatch(column.name)):
            column.decide(VALUE, "It is its table's only column of numbers.")
        else:
            column.decide(COUNT, reason)
    for total in {column.total for column in waiting}:
        if total and total in waiting and not total.total:
            total.decide(TOTAL, total.reason if total.role == TOTAL else "The headers put other columns beneath it.")
