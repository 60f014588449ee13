"""Joins census tables to areas by code, and works out what each count is a share of."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.feedback import InputError, listed, log
from .data import Columns, Features
from .fieldlists import match, require, split
from .numerals import NumberOptions, mostly_numbers, numbers_in

TOTAL = re.compile(r"(^|[^a-z])(tot(al)?|all (categories|usual|people|persons|households|residents))", re.IGNORECASE)
NOT_COUNTS = re.compile(r"(fid|objectid|id|date|year|time|field_\d+)", re.IGNORECASE)
POPULATION = re.compile(r"(pop(ulation)?|persons|people|residents|households|dwellings)", re.IGNORECASE)
MOST_TOTALS = 6
ONE_HEADER = "Its first row must be its only header: delete any title, note or second header."
SAMPLED_CODES = 2000


def _code(text: str) -> str:
    """Spreadsheets drop leading zeros, and people change case."""
    return text.lstrip("0") or "0" if text.isdigit() else text.casefold()


@dataclass(frozen=True)
class Join:
    """A table's numbers in the areas' order, and how well it matched them."""

    name: str
    key: str
    numbers: Columns
    unmatched_areas: list[str]
    unmatched_rows: list[str]


def _keys(areas: Features, table: Features, area_key: str | None, table_key: str | None) -> tuple[str, str]:
    """The fields of codes: those named, or else the pair that matches most areas."""
    ours = [area_key] if area_key else [name for name in areas.text if name.lower() != "fid"]
    theirs = [require(table_key, list(table.text), table.name)] if table_key else list(table.text)
    step = len(areas) // SAMPLED_CODES + 1
    samples = {name: {_code(text) for text in areas.text[name][::step] if text} for name in ours}
    scores = {}
    for name in theirs:
        # A code is different on nearly every row, which a count seldom is.
        start = [text for text in table.text[name][:SAMPLED_CODES] if text]
        if table_key or 2 * len(set(start)) >= len(start):
            codes = {_code(text) for text in set(table.text[name])}
            for own, sample in samples.items():
                alike = own.casefold() == name.casefold()
                scores[own, name] = len(sample & codes), alike, not any(code.isdigit() for code in sample)
    best = max(scores, key=lambda pair: scores[pair], default=None)
    chance = 0 if (area_key and table_key) or (best and any(scores[best][1:])) else len(areas) // step // 2
    if best is None or scores[best][0] <= chance:
        raise InputError(
            f"No field of the table '{table.name}' holds the areas' codes; its fields are {listed(list(table.text))}. "
            f"Check that it covers these areas. {ONE_HEADER} "
            "If the codes are numbers, name their fields in ID_FIELD and TABLE_KEY."
        )
    return best


def join(areas: Features, table: Features, area_key: str | None, table_key: str | None, codes: NumberOptions) -> Join:
    """Both layers have all their fields as text."""
    area_key, key = _keys(areas, table, area_key, table_key)
    wanted, have = ([_code(text) for text in texts] for texts in (areas.text[area_key], table.text[key]))
    known, rows = set(wanted) - {""}, {code: row for row, code in enumerate(have)}
    if repeated := [table.text[key][rows[code]] for code, n in Counter(have).items() if n > 1 and code in known]:
        raise InputError(
            f"The table '{table.name}' has several rows for the codes {listed(repeated)}. It needs one row for each "
            "area, with a column for each category: pivot it, or filter it to one year."
        )
    places, used = np.array([rows.get(code, -1) if code else -1 for code in wanted]), [code in known for code in have]
    numbers = {}
    for name, texts in table.text.items():
        # Totals and footnotes below the table match no area, and needn't be numbers.
        matched = [text if use else "" for text, use in zip(texts, used)]
        copy = name == key or matched == [text if use else "" for text, use in zip(table.text[key], used)]
        if not copy and not NOT_COUNTS.fullmatch(name.strip()) and mostly_numbers(matched, codes):
            numbers[name] = np.append(numbers_in(table, name, codes, matched), np.nan)[places]
    if not numbers:
        raise InputError(f"The table '{table.name}' has no named field of numbers. {ONE_HEADER}")
    lost = [areas.text[area_key][row] for row in np.flatnonzero(places < 0).tolist()]
    extra = [text for text, use in zip(table.text[key], used) if text and not use]
    log.info(f"Joined '{table.name}' on '{key}' = '{area_key}': {len(areas) - len(lost):,} areas matched.")
    if lost:
        log.warning(f"{len(lost):,} areas aren't in '{table.name}', so its values are NULL for them: {listed(lost)}.")
    if extra:
        log.warning(f"{len(extra):,} rows of '{table.name}' match no area: {listed(extra)}.")
    return Join(table.name, key, numbers, lost, extra)


def typed_rules(typed: str, fields: Sequence[str]) -> dict[str, str]:
    """Each field's denominator, from text such as age_*=persons;owned,rented=households."""
    rules: dict[str, str] = {}
    rest = typed.replace("\n", ";").strip("; ")
    while rest:
        counts, equals, rest = rest.partition("=")
        if not equals:
            raise InputError(f"DENOMINATORS has '{counts}' with no denominator. Write rules such as age_*=persons.")
        # A census header may hold semicolons, so the denominator is the longest run of pieces that names a field.
        pieces = rest.split(";")
        length = next((n for n in range(len(pieces), 0, -1) if match(";".join(pieces[:n]), fields)), 1)
        denominator, rest = (
            require(";".join(pieces[:length]), fields, "the tables"),
            ";".join(pieces[length:]).strip("; "),
        )
        rules |= {name: denominator for name in split(counts, fields, "the tables") if name != denominator}
    return rules


def lookup_rules(lookup: Features, fields: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each listed field's denominator, empty if it is to stay as it is; and its description."""
    folded = {name.strip().casefold(): name for name in fields}
    hits = {
        name: {folded[t.casefold()] for t in texts if t.casefold() in folded} for name, texts in lookup.text.items()
    }
    bottom = next((name for name in hits if "denom" in name.lower()), None)
    top = max((name for name in hits if name != bottom), key=lambda name: len(hits[name]), default=None)
    if top is None or not hits[top] or bottom is None:
        raise InputError(
            f"The lookup '{lookup.name}' needs a field that names the counts and one called 'Denominator'. "
            f"Its fields are {listed(list(lookup.text))}."
        )
    about = next((name for name in hits if re.search("desc|label|alias", name.lower())), top)
    rules, titles = {}, {}
    for count, denominator, title in zip(lookup.text[top], lookup.text[bottom], lookup.text[about]):
        if name := folded.get(count.casefold()):
            stays = denominator.lower() in ("", "na", "none")
            rules[name], titles[name] = "" if stays else require(denominator, fields, "the tables"), title or name
    return rules, titles


def table_total(name: str, numbers: Columns, counts: Sequence[str]) -> str | None:
    """The field that holds a table's total, or None if its `counts` are to be summed."""

    def covers(total: str) -> bool:
        return all(
            (numbers[other] > numbers[total]).mean() < 0.05
            for other in counts
            if is_whole(numbers[other]) or not is_whole(numbers[total])
        )

    def sums_a_run(total: str) -> bool:
        """Whether some adjacent counts add up to it."""
        rows = np.flatnonzero(numbers[total] > 0)[:200]
        sums = np.nancumsum([np.zeros(len(rows)), *(numbers[name][rows] for name in counts if name != total)], axis=0)
        return any(((np.abs(sums - start - numbers[total][rows]) < 0.5).mean(axis=1) > 0.9).any() for start in sums)

    named = [field for field in numbers if TOTAL.search(field)]
    if len(named) == 1 and covers(named[0]):
        return named[0]
    candidates = [field for field in named or numbers if covers(field)]
    found = [field for field in candidates if sums_a_run(field) or (not named and POPULATION.fullmatch(field))]
    # Subtotals beneath a grand total are fine. Many totals mean several tables in one, each with its own.
    if named and (len(found) != 1 or len(named) > MOST_TOTALS):
        raise InputError(
            f"The total of '{name}' isn't clear, among {listed(named)}. Say what each count is a share of, in "
            "DENOMINATORS or a LOOKUP."
        )
    return next(iter(found), None)


def is_whole(values: np.ndarray) -> bool:
    return bool(((values == np.round(values)) | np.isnan(values)).all())


@dataclass(frozen=True)
class Variable:
    """`denominator` is empty for one that stays as it is."""

    name: str
    title: str
    table: str
    denominator: str
    values: np.ndarray
