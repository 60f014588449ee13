"""From areas and their census tables to variables, with a record of every decision."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...runtime.feedback import InputError, listed, progress
from ..cells import read_cells
from ..data import Features
from ..fieldlists import distinct, slug
from ..numerals import NumberOptions, refuse_codes
from ..options import PrepareOptions
from . import evidence
from .columns import COUNT, NONE, TOTAL, VALUE, Column, read_column
from .headers import Header
from .joining import Join, join
from .keys import area_code_fields
from .names import short_names, total_name
from .rules import Catalogue, apply_lookup, apply_rules

ABS_PART = re.compile(r"(?<=_[A-Z]\d\d)[A-Z](?=_)")
"""The Australian Bureau of Statistics cuts a wide table into files, G04A and G04B, with the totals in the last."""


@dataclass(frozen=True)
class Field:
    """A field of the result, from one of the tables' `columns` or from a band of them. It is `new` to the areas."""

    name: str
    title: str
    values: np.ndarray
    columns: list[Column]
    new: bool = True

    @property
    def is_variable(self) -> bool:
        """Totals aren't variables, and nor are counts that have none: they would mostly map the population."""
        return self.columns[0].role == VALUE or self.columns[0].total is not None


@dataclass(frozen=True)
class Preparation:
    """`columns` holds every column that was read, with its decision. `unknown` are those that only the lookup has."""

    joins: list[Join]
    columns: list[Column]
    fields: list[Field]
    unknown: list[str]

    @property
    def variables(self) -> list[Field]:
        return [field for field in self.fields if field.is_variable]

    @property
    def population(self) -> str:
        """The name of the largest total whose header speaks of people, if there is one."""
        return people.name if (people := _largest_of_people(self.fields)) else ""


def _largest_of_people(fields: Sequence[Field]) -> Field | None:
    totals = [field for field in fields if field.columns[0].role == TOTAL and field.columns[0].header.counts_people]
    return max(totals, key=lambda field: np.nansum(field.values), default=None)


def prepare_variables(
    areas: Features,
    tables: Sequence[Features | str | Path],
    options: PrepareOptions,
    *,
    counts: Sequence[str],
    area_key: str | None,
    table_key: str | None,
    lookup: Features | None,
    codes: NumberOptions,
) -> Preparation:
    """Join the tables, decide what each column is, and work out the percentages."""
    keys, joins = [area_key] if area_key else area_code_fields(areas) if tables else [], []
    for table in tables:
        cells = table if isinstance(table, Features) else read_cells(Path(table))
        joins.append(join(areas, keys, cells, (bool(area_key), table_key), codes))
        progress(0.5 * len(joins) / len(tables))
    joined = [column for each in joins for column in each.columns]
    evidence.sort_out(joined)

    def read(name: str) -> Column:
        header = Header(name, areas.aliases.get(name, ""))
        column = read_column(areas.name, header, areas.text.get(name, []), areas.numbers.get(name), codes)
        evidence.sort_out([column])
        return column

    names = list(dict.fromkeys([*areas.text, *areas.numbers]))
    catalogue = Catalogue(joined, names, read)
    for name in counts:
        catalogue.area_column(name)
    unknown = apply_lookup(catalogue, lookup) if lookup else []
    apply_rules(catalogue, options)
    own = [catalogue.area_columns[name] for name in names if name in catalogue.area_columns]
    own = [column for column in own if column.role or column.band or column.name in counts]

    groups: dict[str, list[Column]] = defaultdict(list)
    for number, each in enumerate(joins):
        groups[ABS_PART.sub("", each.name) if ABS_PART.search(each.name) else str(number)] += each.columns
    for columns in (own, *groups.values()):
        for column in columns:
            if column.role != NONE:
                refuse_codes(column.numbers, codes, column.name, column.table)
        evidence.decide(columns)
        _refuse_negative_counts(columns)
        _drop_repeated_percentages(columns)
    fields = _fields(own + joined, set(own), names)
    if not (any(field.is_variable for field in fields) and any(field.new for field in fields)):
        raise _no_variables(own + joined)
    return Preparation(joins, own + joined, fields, unknown)


def _percentages(counts: np.ndarray, total: Column) -> np.ndarray:
    return 100 * counts / np.where(total.numbers > 0, total.numbers, np.nan)


def _refuse_negative_counts(columns: Sequence[Column]) -> None:
    counts = [column for column in columns if column.role in (COUNT, TOTAL)]
    for column in dict.fromkeys([*counts, *(count.total for count in counts)]):
        if column and (negative := np.unique(column.numbers[column.numbers < 0])).size:
            codes = ";".join(f"{value:g}" for value in negative[:4])
            raise InputError(
                f"'{column.name}' in '{column.table}' has negative values, such as {negative[0]:g}, which no count "
                f"can be. If they stand for no data, set MISSING to {codes}. If it is no count, list it in UNCHANGED."
            )


def _drop_repeated_percentages(columns: Sequence[Column]) -> None:
    """Leave out the percentages that an office prints beside its counts, which would count a variable twice."""
    for place, column in enumerate(columns):
        if column.role == VALUE and column.header.is_office_percentage and not column.is_ruled:
            counts = (each for each in reversed(columns[max(place - 2, 0) : place]) if each.role in (COUNT, TOTAL))
            if (count := next(counts, None)) and (count.total or count.role == TOTAL):
                column.decide(NONE, f"It is the office's own percentage for '{count.name}'.")


def _band(name: str, members: list[Column]) -> Field:
    total = members[0].total
    if total is None or any(member.total is not total for member in members):
        raise InputError(
            f"The band '{name}' needs counts that all have one total, and {listed([m.name for m in members])} don't. "
            "Check BANDS, or give them one in DENOMINATORS."
        )
    if inner := [part.name for member in members for part in parts_of(member) if part in members]:
        raise InputError(f"The band '{name}' would count {listed(inner)} twice, alone and in a subtotal. Drop either.")
    values = _percentages(np.sum([member.numbers for member in members], axis=0), total)
    return Field(f"pct_{slug(name, 40)}", name, values, members)


def parts_of(column: Column) -> list[Column]:
    """The columns beneath a subtotal, at any depth."""
    return list(dict.fromkeys(each for part in column.parts for each in (part, *parts_of(part))))


def _fields(columns: Sequence[Column], own: set[Column], taken: Sequence[str]) -> list[Field]:
    """The result's fields, with distinct names. Those of the areas' `own` that aren't divided stay as they are."""
    used = [column for column in columns if column.role != NONE]
    stems: dict[Column, str] = {}
    for table in dict.fromkeys(column.table for column in used):
        named = [column for column in used if column.table == table and column.role != TOTAL]
        stems.update(zip(named, short_names([column.header for column in named])))
    tables = Counter(stem for stem, _ in {(stem.casefold(), column.table) for column, stem in stems.items()})

    variables, totals, bands = [], [], defaultdict(list)
    for column in used:
        stem = stems.get(column) or total_name(column.header, column.table)
        stem = f"{slug(column.table)}_{stem}" if tables[stem.casefold()] > 1 and column not in own else stem
        name = f"pct_{stem}" if column.total else stem
        # A name in the lookup stands unless it is one of ours, which follows any change of role.
        if column.field_name and column.field_name.removeprefix("pct_") != stem:
            name = column.field_name
        if column.band:
            bands[column.band].append(column)
        elif column.total:
            variables.append(Field(name, column.title, _percentages(column.numbers, column.total), [column]))
        elif column in own:
            variables.append(Field(column.name, column.title, column.numbers, [column], new=False))
        elif column.role == TOTAL:
            totals.append(Field(name, column.title, column.numbers, [column]))
        else:
            variables.append(Field(name, column.title, column.numbers, [column]))
    variables += [_band(name, members) for name, members in bands.items()]
    for total in dict.fromkeys(c.total for c in used if c.total and c.total not in columns):
        totals.append(Field(total_name(total.header, total.table), f"Sum in {total.table}", total.numbers, [total]))

    people = _largest_of_people(totals)
    if people and len(people.columns[0].header.path) > 1 and not people.columns[0].field_name:
        totals = [replace(total, name="total_population") if total is people else total for total in totals]

    kept, new = ([field for field in variables if field.new is wanted] for wanted in (False, True))
    names = distinct([field.name for field in new])
    # A total gives way to the areas' own fields, since a clash would put a prefix on every new field.
    before = list(dict.fromkeys(name.casefold() for name in (*taken, *names)))
    names += distinct([*before, *(total.name for total in totals)])[len(before) :]
    return [Field(name, f.title, f.values, f.columns) for name, f in zip(names, new + totals)] + kept


def _no_variables(columns: Sequence[Column]) -> InputError:
    if counts := [column for column in columns if column.role == COUNT]:
        return InputError(
            f"{listed([column.name for column in counts])} in '{counts[0].table}' can't be turned into percentages. "
            f"{counts[0].reason} Name the total in DENOMINATORS, as in {counts[0].name}=persons, or write *=sum if "
            "they add up to their own. List any that aren't counts in UNCHANGED."
        )
    if values := [column.name for column in columns if column.role == VALUE]:
        return InputError(
            f"There is nothing to prepare: {listed(values)} aren't counts, so other tools can use them as they are. "
            "If some are counts, name their total in DENOMINATORS."
        )
    found = "".join(f" '{column.name}': {column.reason}" for column in columns[:6])
    return InputError(f"There are no variables to prepare. Add census TABLES, or choose the areas' own FIELDS.{found}")
