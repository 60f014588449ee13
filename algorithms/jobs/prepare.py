"""The job behind `prepare`: from census counts to percentages. It never scales, so any year can be run alike."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from ..runtime.feedback import InputError, listed, log
from ..tables.census import ONE_HEADER, TOTAL, Variable, is_whole, join, lookup_rules, table_total, typed_rules
from ..tables.data import Columns, Features, Result, Table
from ..tables.fieldlists import distinct, slug, split
from ..tables.numerals import NumberOptions, numbers_in
from ..tables.options import PrepareOptions

SUM = "the sum of its table"


def _title(header: str) -> str:
    return re.sub(r";\s*measures:.*", "", header, flags=re.IGNORECASE).strip()


def _short(header: str) -> str:
    """A name that depends on the header alone, so that it is the same next year."""
    if re.fullmatch(r"\w{1,28}", header):
        return header
    topic, _, category = _title(header).partition(": ")
    return f"{slug(topic, 10)}_{slug(category.rpartition(': ')[2], 24)}" if category else slug(topic) or "value"


def _share(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return 100 * counts / np.where(totals > 0, totals, np.nan)


def prepare(
    features: Features,
    tables: Sequence[Features] = (),
    options: PrepareOptions = PrepareOptions(),
    *,
    counts: Sequence[str] = (),
    area_key: str | None = None,
    table_key: str | None = None,
    lookup: Features | None = None,
    codes: NumberOptions = NumberOptions(),
) -> Result:
    """Percentages from the `tables`, and from the `counts` that the areas hold themselves. All fields come as text."""
    joins = [join(features, table, area_key, table_key, codes) for table in tables]
    fields = list(dict.fromkeys([*(name for each in joins for name in each.numbers), *features.text]))
    rules, titles = lookup_rules(lookup, fields) if lookup else ({}, {})
    rules |= typed_rules(options.denominators, fields)
    rules |= dict.fromkeys(split(options.unchanged, fields, "the tables"), "")
    joined = {name: values for each in reversed(joins) for name, values in each.numbers.items()}
    mentioned = {*counts, *({*rules, *rules.values()} - joined.keys())}
    own = {name: numbers_in(features, name, codes) for name in features.text if name in mentioned}

    found: list[Variable] = []
    for table, numbers in [(features.name, own), *((each.name, each.numbers) for each in joins)]:
        found += _variables(table, numbers, own | joined, rules, features.aliases | titles)
    if not any(variable.denominator for variable in found):
        raise InputError(
            "There are no counts to turn into percentages. Add census TABLES, or choose the areas' own FIELDS."
        )
    new = [variable for variable in found if variable.denominator or variable.values is not own.get(variable.name)]
    names = distinct([("pct_" if variable.denominator else "") + _short(variable.name) for variable in new])
    if over := [name for name, v in zip(names, new) if v.denominator and (v.values > 100.001).any()]:
        log.warning(f"{listed(over)} pass 100% in some areas. Check their denominators, or list them in UNCHANGED.")
    columns = {name: variable.values for name, variable in zip(names, new)}
    incomplete = int(np.isnan(list(columns.values())).any(axis=0).sum())
    if incomplete:
        log.warning(f"{incomplete:,} areas have some NULL values: they were unmatched, or had a total of 0.")
    kept = [variable for variable in found if not any(variable is other for other in new)]
    figures = {
        "UNMATCHED_AREAS": len({code for each in joins for code in each.unmatched_areas}),
        "UNMATCHED_ROWS": sum(len(each.unmatched_rows) for each in joins),
        "INCOMPLETE": incomplete,
    }
    output = Table(columns, extends=True, aliases={name: variable.title for name, variable in zip(names, new)})
    everything = [*names, *(variable.name for variable in kept)]
    result = Result({"OUTPUT": output}, {}, {**figures, "VARIABLE_FIELDS": ";".join(everything)})

    def report() -> bytes:
        from ..reports.variables import variables_report

        return variables_report(features.name, dict(zip(everything, new + kept)), joins, options.flat())

    return dataclasses.replace(result, report=report)


def _variables(
    table: str, numbers: Columns, others: Columns, rules: dict[str, str], titles: dict[str, str]
) -> list[Variable]:
    """One table's variables. A denominator is looked for in that table first."""
    free = [name for name in numbers if name not in rules and name not in rules.values()]
    rules, known = dict(rules), others | numbers
    if any(not TOTAL.search(name) for name in free):
        total = table_total(table, numbers, free)
        if all(is_whole(numbers[name]) for name in ([total] if total else free[:1])):
            # Among whole counts, fractions are means, rates or areas.
            if measures := [name for name in free if not is_whole(numbers[name])]:
                log.warning(f"{listed(measures)} in '{table}' aren't whole counts, so they stay as they are.")
            rules |= dict.fromkeys(measures, "")
        parts = [name for name in free if name != total and name not in rules]
        if total is None and len(parts) == 1:
            raise InputError(
                f"'{parts[0]}' in '{table}' has no total. Give one in DENOMINATORS, or list it in UNCHANGED. "
                f"If that isn't a count's name, check the table. {ONE_HEADER}"
            )
        if total is None and parts:
            log.warning(
                f"'{table}' has no total, so its counts are divided by their sum. That is right only if none overlap."
            )
            known[SUM] = np.sum([numbers[name] for name in parts], axis=0)
        rules |= dict.fromkeys(parts, total or SUM)
    if absent := sorted({rules[name] for name in numbers if rules.get(name)} - known.keys()):
        raise InputError(f"The denominators {listed(absent)} don't hold numbers. Choose others.")
    return [
        Variable(
            name,
            titles.get(name, _title(name)),
            table,
            rules[name],
            _share(values, known[rules[name]]) if rules[name] else values,
        )
        for name, values in numbers.items()
        if name in rules
    ]
