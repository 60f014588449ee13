"""Turns a long table, which has a row for each area and category, into a column for each category."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from .columns import COUNT, NONE, Column, own_total
from .headers import Header, words
from .sums import find_sums, rounding_step

OBSERVED = re.compile(
    r"observations?|obs value|value|estimate|counts?|number|n|freq(uency)?|nb|valeur|"
    r"persons|people|population|households"
)
MISCELLANY = re.compile(r"(variable|indicator|measure|metric|series|statistic|item|key|field|attribute|label)s?")
"""The headers of a column whose rows are unlike things, and not the categories of one question."""
PLACE = re.compile(r"\b(state|county|region|district|geography|name|country|areas?)$")
CATEGORIES = re.compile(r"\s*\((\d+) categories\)")
NO_CATEGORY = re.compile(r"((19|20)\d\d|all|any)\b", re.IGNORECASE)
"""The start of a label that is a year, or that may take in the other rows."""
NOT_APPLICABLE = "does not apply"


def _pairs(*columns: Sequence[object]) -> int:
    return len(set(zip(*columns)))


def _observations(columns: Sequence[Column], varying: Sequence[int]) -> int | None:
    """The place of the one column that holds the numbers."""
    numeric = [place for place in varying if columns[place].values is not None or columns[place].problem]
    named = [place for place in numeric if OBSERVED.fullmatch(words(columns[place].name))]
    others = [place for place in numeric if not (columns[place].header.is_code or columns[place].header.is_margin)]
    return named[0] if len(named) == 1 else others[0] if len(others) == 1 else None


def _dimensions(columns: Sequence[Column], cells: dict[int, list[str]], most_rows: int, by_numbers: bool) -> list[int]:
    """The columns that say which category a row is of. Of a category's code and its label, the label is kept."""
    found: list[int] = []
    for place in sorted(cells, key=lambda place: (columns[place].values is not None, columns[place].header.is_code)):
        header, count = columns[place].header, len(set(cells[place]))
        worded = columns[place].values is None and not columns[place].problem
        about_place = PLACE.search(words(header.name)) and not re.search(r"\d name$", words(header.name))
        if count <= most_rows and (worded or by_numbers) and not (header.is_date or header.is_margin or about_place):
            known = [cells[each] for each in found]
            if not found or _pairs(*known, cells[place]) > _pairs(*known):
                found.append(place)
    return sorted(found)


def pivot(columns: Sequence[Column], texts: Sequence[list[str]], areas: np.ndarray, count: int) -> list[Column] | None:
    """A column for each category, in the order of `count` areas; or None if the table isn't a long one.

    `columns` and `texts` are in the table's own order, and `areas` gives each row's area, or -1.
    """
    rows = np.flatnonzero(areas >= 0)
    owners, sizes = areas[rows].tolist(), np.bincount(areas[rows])
    cells = {place: [column[row] for row in rows.tolist()] for place, column in enumerate(texts)}
    varying = [place for place in cells if _pairs(owners, cells[place]) > np.count_nonzero(sizes)]
    observed = _observations(columns, varying)
    if observed is None or np.median(sizes[sizes > 0]) < 2:
        return None
    source = columns[observed]
    candidates = {place: cells[place] for place in varying if place != observed}
    dimensions = _dimensions(columns, candidates, int(sizes.max()), bool(OBSERVED.fullmatch(words(source.name))))
    labels = list(zip(*(cells[place] for place in dimensions)))
    if not dimensions or _pairs(owners, labels) < len(rows):
        return None

    places = {label: np.full(count, -1) for label in dict.fromkeys(labels)}
    for row, owner, label in zip(rows.tolist(), owners, labels):
        places[label][owner] = row
    topics = [columns[place].name for place in dimensions]
    wide = [source.at(found, _header(topics, label)) for label, found in places.items()]
    for column, label in zip(wide, places):
        column.capped, column.uncoded = (source.capped, source.uncoded) if column is wide[0] else (0, 0)
        if NOT_APPLICABLE in map(str.lower, label):
            column.decide(NONE, "It counts those whom the question doesn't apply to.")
    # A total may be repeated on each of its area's rows.
    totals = [p for p, c in enumerate(columns) if p not in varying and c.values is not None and c.header.scope == ()]
    any_row = np.max(list(places.values()), axis=0)
    wide += [columns[place].at(any_row) for place in totals]
    if not totals and _are_all_the_categories(source, topics, list(places), wide):
        parts = [column for column in wide if not column.role]
        total = own_total(parts, f"{parts[0].header.path[0]}: Total")
        for part in parts:
            part.decide(COUNT, "The categories of a long table add up to their own total.", total)
    rest = [Column(each.table, each.header) for place, each in enumerate(columns) if place not in (observed, *totals)]
    for column in rest:
        column.decide(NONE, "It labels or annotates the rows of a long table.")
    return wide + rest


def _header(topics: Sequence[str], label: Sequence[str]) -> Header:
    if len(label) == 1 and (Header(label[0]).us_table or MISCELLANY.fullmatch(words(topics[0]))):
        return Header(label[0])
    return Header("; ".join(f"{CATEGORIES.sub('', topic)}: {each}" for topic, each in zip(topics, label)))


def _are_all_the_categories(
    source: Column, topics: Sequence[str], labels: Sequence[Sequence[str]], wide: Sequence[Column]
) -> bool:
    """Whether the rows count everybody once: none is a total, a subtotal or a rate, and none has been filtered out."""
    stated = [CATEGORIES.search(topic) for topic in topics]
    if source.values is None or not (all(stated) or OBSERVED.fullmatch(words(source.name))):
        return False
    if all(stated):  # the Office for National Statistics says how many there are, counting "Does not apply"
        found = [{label[place].lower() for label in labels} | {NOT_APPLICABLE} for place in range(len(topics))]
        complete = all(len(each) >= int(count[1]) for each, count in zip(found, stated) if count)
        return complete and not any(Header(each).scope is not None for label in labels for each in label)
    headers = [Header(each) for label in labels for each in label]
    if any(header.is_total or header.is_measure or NO_CATEGORY.match(header.name) for header in headers):
        return False
    measured = rounding_step(source.values) < 1 or Header(source.table).is_measure  # as in median_prices.csv
    if measured and words(source.name) in ("value", "estimate", "obs value", "valeur"):
        return False
    if any(MISCELLANY.fullmatch(words(topic)) for topic in topics):
        return False
    return not any(column.header.us_table for column in wide) and not any(find_sums(list(wide)).values())
