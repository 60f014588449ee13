"""The job of `prepare`: from census counts to percentages. It never scales, so any year can be prepared alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..runtime.feedback import listed, log
from ..tables.census.columns import COUNT, NONE, TOTAL, VALUE, Column
from ..tables.census.preparation import Preparation, prepare_variables
from ..tables.census.screening import Screening
from ..tables.data import Features, Figure, Result, Table
from ..tables.numerals import NumberOptions
from ..tables.options import PrepareOptions


def prepare(
    features: Features,
    tables: Sequence[Features | str | Path] = (),
    options: PrepareOptions = PrepareOptions(),
    *,
    counts: Sequence[str] = (),
    area_key: str | None = None,
    table_key: str | None = None,
    lookup: Features | None = None,
    codes: NumberOptions = NumberOptions(),
) -> Result:
    """Join census tables to areas by their codes, and turn their counts into percentages.

    A count is divided only by a total that has support: a rule of yours, columns that add up to it, or a header that
    calls it a total above counts that never exceed it. A total of 0 gives NaN.

    Parameters
    ----------
    features : Features
        The areas, with their codes among their `text`.
    tables : sequence of Features or of paths, optional
        The census tables: CSV files as they were downloaded, or layers with their fields as `text` or as `numbers`.
    options : PrepareOptions, optional
        Your own denominators and bands, and the columns to keep as they are or to leave out.
    counts : sequence of str, optional
        Fields of the areas themselves to treat as one more table.
    area_key, table_key : str, optional
        The fields that hold the codes. By default they are found by their values.
    lookup : Features, optional
        A table of denominators, or the table DECISIONS of an earlier run.
    codes : NumberOptions, optional
        How numbers are written, and which stand for no data.

    Returns
    -------
    Result
        The table OUTPUT has the new fields, in the areas' order, and DECISIONS has a row for each column that was
        read. The figures VARIABLE_FIELDS and PRUNED_FIELDS list the variables.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> areas = sg.layer([None, None], text={"code": ["E1", "E2"]})
    >>> homes = {"homes": [50, 40], "owned": [40, 10], "rented": [10, 30]}
    >>> tenure = sg.layer([None, None], text={"area": ["E2", "E1"]}, numbers=homes)
    >>> sg.prepare(areas, [tenure]).tables["OUTPUT"].columns["pct_owned"]
    array([25., 80.])
    """
    prepared = prepare_variables(
        features, tables, options, counts=counts, area_key=area_key, table_key=table_key, lookup=lookup, codes=codes
    )
    variables, new = prepared.variables, [field for field in prepared.fields if field.new]
    screening = Screening.of(variables)
    used = [column for column in prepared.columns if column.role != NONE]
    figures: dict[str, Figure] = {
        "UNMATCHED_AREAS": len({code for each in prepared.joins for code in each.unmatched_areas}),
        "UNMATCHED_ROWS": sum(len(each.unmatched_rows) for each in prepared.joins),
        "INCOMPLETE": int(np.isnan([variable.values for variable in variables]).any(axis=0).sum()),
        "TOP_CODED": sum(column.capped for column in used),
        "UNDIVIDED": sum(column.role == COUNT and not column.total for column in used),
        "VARIABLE_FIELDS": ";".join(variable.name for variable in variables),
        "PRUNED_FIELDS": ";".join(v.name for v, reason in zip(variables, screening.pruned) if not reason),
        "POPULATION_FIELD": prepared.population,
    }
    _log_joins(prepared, len(features))
    _log_decisions(prepared, figures)
    output = Table({f.name: f.values for f in new}, extends=True, aliases={f.name: f.title for f in new})
    decisions = _decisions(prepared, screening)

    def report() -> bytes:
        from ..reports.variables import variables_report

        return variables_report(features.name, prepared, screening, decisions.columns, figures, options.flat())

    return Result({"OUTPUT": output, "DECISIONS": decisions}, {}, figures, report)


def _decisions(prepared: Preparation, screening: Screening) -> Table:
    """A row for each column that was read, in the form that LOOKUP takes."""
    fields = {column: field.name for field in prepared.fields for column in field.columns}
    pruned = dict(zip((variable.name for variable in prepared.variables), screening.pruned))
    read = set(prepared.columns)
    sums = dict.fromkeys(column.total for column in prepared.columns if column.total and column.total not in read)
    denominators = {total: f"(sum {number})" for number, total in enumerate(sums, 1)}

    def row(column: Column) -> dict[str, str]:
        return {
            "table": column.table,
            "column": column.name,
            "role": column.role,
            "denominator": denominators.get(column.total, column.total.name) if column.total else "",
            "band": column.band,
            "field": fields.get(column, ""),
            "description": column.title,
            "reason": column.reason,
            "pruned": pruned.get(fields.get(column, ""), ""),
        }

    rows = [row(column) for column in prepared.columns]
    return Table({name: np.array([each[name] for each in rows]) for name in rows[0]})


def _log_joins(prepared: Preparation, areas: int) -> None:
    joins = prepared.joins
    if not joins:
        return
    pairs = Counter(f"'{each.key}' = '{each.area_field}'" for each in joins)
    tables = f"'{joins[0].name}'" if len(joins) == 1 else f"{len(joins)} tables"
    log.info(f"Joined {tables} to {areas:,} areas on {', '.join(list(pairs)[:4])}{' and others' * (len(pairs) > 4)}.")
    if lost := list(dict.fromkeys(code for each in joins for code in each.unmatched_areas)):
        names = listed([each.name for each in joins if each.unmatched_areas], 2)
        log.warning(f"{len(lost):,} areas aren't in {names}, so those values are NULL for them: {listed(lost, 4)}.")
    if extra := list(dict.fromkeys(code for each in joins for code in each.unmatched_rows)):
        names = listed([each.name for each in joins if each.unmatched_rows], 2)
        log.warning(f"{len(extra):,} codes in {names} match no area: {listed(extra, 4)}.")


def _log_decisions(prepared: Preparation, figures: dict[str, Figure]) -> None:
    def some(role: str) -> list[str]:
        return [column.title for column in prepared.columns if column.role == role and not column.total]

    def counted(names: list[str], most: int = 8) -> str:
        return f"{len(names):,} ({listed(list(dict.fromkeys(names)), most)})" if names else "none"

    totals = [column.total.name for column in prepared.columns if column.total]
    log.info(f"Counts turned into percentages: {len(totals):,}. Totals, which are kept: {counted(some(TOTAL), 3)}.")
    log.info(
        f"Values that stay as they are: {counted(some(VALUE))}. Columns that are no variable: {counted(some(NONE))}."
    )
    log.info("The output DECISIONS gives the reason for each. It can be edited, and given back as LOOKUP.")
    if undivided := some(COUNT):
        log.warning(
            f"Columns with no clear total, which are written as they are and not listed as variables: "
            f"{counted(undivided)}. Give a count its total in DENOMINATORS, and list anything else in UNCHANGED."
        )
    if prepared.unknown:
        log.warning(f"The lookup names columns that no table has: {counted(prepared.unknown)}.")
    if over := [v.name for v in prepared.variables if v.columns[0].total and (v.values > 100.001).any()]:
        log.warning(f"{listed(over)} pass 100% in some areas. Check their totals, or list them in UNCHANGED.")
    if figures["TOP_CODED"]:
        log.warning(
            f"{figures['TOP_CODED']:,} values are top-coded or bottom-coded, as 250,000+ is, and count as that limit."
        )
    if figures["INCOMPLETE"]:
        coded = sum(column.uncoded for column in prepared.columns if column.role != NONE)
        log.warning(
            f"{figures['INCOMPLETE']:,} areas have some NULL values: they had no row, no data or a total of 0."
            + f" {coded:,} values were the US Census Bureau's codes for that." * bool(coded)
        )
