"""What the user says of the columns, in a lookup table or in typed rules. It always comes before the evidence."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from ...runtime.feedback import InputError, listed
from ..data import Features
from ..fieldlists import fitting, require
from ..formulas import unguard
from ..options import PrepareOptions
from ..typed import items, rules
from .columns import COUNT, NONE, ROLES, TOTAL, VALUE, Column, own_total
from .layout import UNNAMED

OWN_TOTAL = re.compile(r"\(?sum( \d+)?\)?", re.IGNORECASE)
"""The denominator of columns that add up to their own total. A number tells one such group from another."""


class Catalogue:
    """The columns of all the tables, by name. The areas' own fields are read only if something names them."""

    def __init__(self, columns: Sequence[Column], area_fields: Sequence[str], read: Callable[[str], Column]) -> None:
        self.columns, self._read = list(columns), read
        self.area_columns: dict[str, Column] = {}
        self._area_fields = {name.strip().casefold(): name for name in area_fields}
        self._named: dict[str, list[Column]] = defaultdict(list)
        for column in columns:
            for name in {column.name.casefold(), column.header.title.casefold()}:
                self._named[name].append(column)

    def area_column(self, name: str) -> Column:
        if name not in self.area_columns:
            self.area_columns[name] = self._read(name)
        return self.area_columns[name]

    def has(self, name: str) -> bool:
        return name.strip().casefold() in self._named or name.strip().casefold() in self._area_fields

    def named(self, name: str, table: str = "") -> list[Column]:
        """The columns with a name or title: the one in `table`, or else those of any table, or else the areas' own."""
        if not self.has(name):
            require(name, [*(column.name for column in self.columns), *self._area_fields.values()], "the tables")
        key = name.strip().casefold()
        found = self._named.get(key) or [self.area_column(self._area_fields[key])]
        return [column for column in found if column.table == table] or found

    def pick(self, item: str) -> list[Column]:
        """The columns that a name, a pattern such as age_*, or a range such as age_0..age_15 stands for."""
        if self.has(item):
            return self.named(item)
        usable = [column for column in self.columns if column.role != NONE]
        first, _, last = item.partition("..")
        if self.has(first) and self.has(last):
            start = self.named(first)[0]
            order = self.columns if start in self.columns else [*map(self.area_column, self._area_fields.values())]
            stop = order.index(self.named(last, start.table)[0])
            return [column for column in order[order.index(start) : stop + 1] if column.role != NONE]
        found = [column for column in usable if fitting(item, [column.name, column.header.title])]
        own = [self.area_column(name) for name in fitting(item, [*self._area_fields.values()]) if not found]
        return found or [column for column in own if column.role != NONE]

    def select(self, typed: str) -> list[Column]:
        """The columns in a typed list."""
        found: list[Column] = []
        for item in items(typed, self.has):
            if not (picked := self.pick(item)) and re.search(r"[*?]|\.\.", item):
                names = [column.name for column in self.columns] or [*self._area_fields.values()]
                raise InputError(f"No column of numbers fits '{item}'. The columns are {listed(names, 12)}.")
            found += picked or self.named(item)
        return list(dict.fromkeys(found))

    def is_list(self, typed: str) -> bool:
        return "=" not in re.sub("[<>]=", "", typed) and all(map(self.pick, items(typed, self.has)))

    def denominator(self, name: str, count: Column) -> Column:
        found = self.named(name, count.table)
        if len(found) > 1:
            raise InputError(
                f"'{count.name}' is to be divided by '{name}', which is in each of "
                f"{listed([column.table for column in found])}. Rename the one that you mean."
            )
        return found[0]


def _divide(catalogue: Catalogue, counts: Sequence[Column], denominator: str, reason: str) -> None:
    if OWN_TOTAL.fullmatch(denominator) and not catalogue.has(denominator):
        for table in dict.fromkeys(count.table for count in counts):
            parts = [count for count in counts if count.table == table]
            if len(parts) < 2:
                raise InputError(f"'{parts[0].name}' alone can't add up to its own total. List all of its categories.")
            total = own_total(parts, "sum")
            for part in parts:
                part.decide(COUNT, reason, total)
        return
    for count in counts:
        if (total := catalogue.denominator(denominator, count)) is not count:
            count.decide(COUNT, reason, total)
            if total.role in ("", NONE):
                total.decide(TOTAL, reason)


def _lookup_columns(lookup: Features, catalogue: Catalogue) -> dict[str, list[str]]:
    """The lookup's columns under the names that the table of decisions has. Any that it lacks is blank."""
    rows = [[name, *cells] for name, cells in lookup.text.items()]
    if all(map(UNNAMED.fullmatch, lookup.text)):  # GDAL sees no header in a sheet that holds only text
        rows = [cells[1:] for cells in rows if cells[1:]]
    text = {name.strip().casefold(): [unguard(cell) for cell in cells] for name, *cells in rows}
    denominator = next((name for name in text if "denom" in name), None)
    hits = {
        name: len({cell for cell in cells if catalogue.has(cell)})
        for name, cells in text.items()
        if name != denominator
    }
    column = "column" if hits.get("column") else max(hits, key=lambda name: hits[name], default=None)
    if column is None or not hits[column] or denominator is None:
        raise InputError(
            f"The lookup '{lookup.name}' needs a field that names the tables' columns and one called 'denominator'. "
            f"Its fields are {listed(list(text))}."
        )
    description = next((name for name in text if re.search("descr|label|alias", name)), "")
    chosen = {"column": column, "denominator": denominator, "description": description}
    chosen |= {name: name for name in ("table", "role", "band", "field") if column == "column"}
    return defaultdict(
        lambda: [""] * len(text[column]), {key: text[name] for key, name in chosen.items() if name in text}
    )


def apply_lookup(catalogue: Catalogue, lookup: Features) -> list[str]:
    """Follow a lookup table, and return the columns that it names in vain."""
    cells, reason, unknown = _lookup_columns(lookup, catalogue), "The lookup says so.", []
    divided: dict[str, list[Column]] = defaultdict(list)
    said: dict[Column, tuple[str, str]] = {}
    for row, name in enumerate(cells["column"]):
        table, denominator = cells["table"][row], cells["denominator"][row]
        denominator = "" if denominator.lower() in ("na", "none") else denominator
        role = cells["role"][row].lower() or (COUNT if denominator else VALUE)
        where = f"Row {row + 1} of the lookup '{lookup.name}' gives '{name}' the role '{role}'"
        if role not in ROLES:
            raise InputError(f"{where}. Choose from {listed(ROLES)}.")
        # A field of ours shows that the column was divided before, so it is the role that has been edited.
        if denominator and role in (VALUE, TOTAL) and not cells["field"][row].startswith("pct_"):
            raise InputError(f"{where} and a denominator. Change the role to count, or clear the denominator.")
        if not catalogue.has(name):
            unknown += [name] * bool(name and role != NONE)
            continue
        for column in catalogue.named(name, table):
            if column.table != table and any(column.table == other for other in set(cells["table"])):
                continue  # the lookup has rows of its own for that table
            if said.setdefault(column, (role, denominator)) != (role, denominator):
                raise InputError(f"{where}, and an earlier row says otherwise. Name each row's table, or delete one.")
            column.decide(role, reason)
            column.description, column.band = cells["description"][row], cells["band"][row]
            column.field_name = "" if column.band else cells["field"][row]
            divided[denominator] += [column] * (role == COUNT)
    for denominator, counts in divided.items():
        if denominator:
            _divide(catalogue, counts, denominator, reason)
    return unknown


def apply_rules(catalogue: Catalogue, options: PrepareOptions) -> None:
    """Follow the rules that the user typed, which come before a lookup's."""
    excluded, unchanged = catalogue.select(options.exclude), catalogue.select(options.unchanged)
    for counts, denominator in rules(
        options.denominators, catalogue.has, "DENOMINATORS", "age_*=persons;owned,rented=sum"
    ):
        chosen = [column for column in catalogue.select(counts) if column not in (*excluded, *unchanged)]
        _divide(catalogue, chosen, denominator, "DENOMINATORS says so.")
    for band, members in rules(options.bands, catalogue.is_list, "BANDS", "children=age_0,age_5;older=age_65..age_90"):
        for column in catalogue.select(members):
            if column.band not in ("", band):
                raise InputError(f"BANDS puts '{column.name}' in both '{column.band}' and '{band}'. Choose one.")
            column.band = band
    for column in unchanged:
        column.decide(VALUE, "UNCHANGED says so.")
    for column in excluded:
        column.decide(NONE, "EXCLUDE says so.")
