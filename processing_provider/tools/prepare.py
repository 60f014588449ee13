from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.tables.numerals import NumberOptions
from ...algorithms.tables.options import PrepareOptions
from .. import parameters as declare
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..outputs.naming import NamingOptions
from ..tool import Tool


class Prepare(Tool):
    """Joins census tables to your areas by their codes, and turns the counts into percentages.

    Give it the tables just as you downloaded them. It finds the header, the codes and each table's total, and it
    divides a count only when the total has support: a rule of yours, columns that add up to it, or a header that calls
    it a total. Medians, densities and rates stay as they are. Codes, dates and margins of error are left out.

    The percentages become fields that start with pct_, with the long headers as their aliases, and the totals are
    kept in fields that start with total_. Nothing is scaled, so another year can be prepared in the same way.

    The table of decisions says what was done with every column, and why. To change a decision, edit that table and
    give it back as the lookup.
    """

    key, title, section = "prepare", "Prepare census variables", "Geodemographics"
    job = "jobs.prepare:prepare"
    records = (PrepareOptions, NumberOptions, NamingOptions)
    figures = {
        "UNMATCHED_AREAS": "Areas that some table lacks",
        "UNMATCHED_ROWS": "Rows of the tables that match no area",
        "INCOMPLETE": "Areas with some NULL values",
        "TOP_CODED": "Values that were top-coded or bottom-coded",
        "UNDIVIDED": "Columns that may be counts, but have no clear total",
    }
    words = {
        "VARIABLE_FIELDS": "All the variables, separated by semicolons",
        "PRUNED_FIELDS": "The variables without duplicates, subtotals or near-constant ones",
        "POPULATION_FIELD": "The total that counts people, if a header names one",
    }

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Areas", "With a field of area codes, or with the counts themselves.")
        help = "Any number of tables, as the statistical office publishes them."
        yield declare.layers("TABLES", "Census tables", help, declare.TABLE, optional=True)
        yield from declare.variables("Counts that the areas hold themselves, with their totals.", "Counts on the areas")
        yield declare.field("ID_FIELD", "Areas' code field", "Blank finds the field that matches the tables.")
        yield declare.text(
            "TABLE_KEY", "Tables' code field", "Blank finds, in each table, the field that matches the areas."
        )
        help = (
            "The table of decisions from an earlier run, with your edits. Any other table will do if it has a field "
            "that names the columns, a Denominator (blank for a value that stays as it is) and perhaps a Description."
        )
        yield declare.layer("LOOKUP", "Lookup of denominators", help, declare.TABLE, optional=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "With percentages", "The areas, with a field for each variable.")
        help = "A row for each column that was read: its role, its denominator and the reason."
        yield declare.sink("DECISIONS", "Decisions", help, declare.TABLE)
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        features = request.source.read_as_text(request.monitor, keep=True)
        reader.check_copies(request.source)
        return {
            "features": features,
            "tables": [table.csv_file or table.read_as_text(request.monitor) for table in request.sources["TABLES"]],
            "options": request.options(PrepareOptions),
            "counts": request.variables(required=False),
            "area_key": request.field("ID_FIELD"),
            "table_key": request.values["TABLE_KEY"],
            "lookup": next((lookup.read_as_text(request.monitor) for lookup in request.sources["LOOKUP"]), None),
            "codes": request.options(NumberOptions),
        }
