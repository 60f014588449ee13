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
    """Joins census tables to areas by their codes, and turns the counts into percentages.

    Each count is divided by the denominator that you give it, or else by its own table's total. The new fields
    start with pct_, and keep the long headers as aliases. Nothing is scaled, so another year can be prepared in the
    same way. The report lists skewed, near-constant and highly correlated variables.
    """

    key, title, section = "prepare", "Prepare census variables", "Geodemographics"
    job = "jobs.prepare:prepare"
    records = (PrepareOptions, NumberOptions, NamingOptions)
    figures = {
        "UNMATCHED_AREAS": "Areas that some table lacks",
        "UNMATCHED_ROWS": "Rows of the tables that match no area",
        "INCOMPLETE": "Areas with some NULL values",
    }
    words = {"VARIABLE_FIELDS": "The variables to classify on, separated by semicolons"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield declare.layer("INPUT", "Areas", "With a field of area codes, or with the counts themselves.")
        help = "Any number, each with a row for each area and a column for each count."
        yield declare.layers("TABLES", "Census tables", help, declare.TABLE, optional=True)
        yield from declare.variables("Counts that the areas hold themselves.", "Counts on the areas")
        yield declare.field("ID_FIELD", "Areas' code field", "Blank finds the field that matches the tables.")
        yield declare.text(
            "TABLE_KEY", "Tables' code field", "Blank finds, in each table, the field that matches the areas."
        )
        help = "A table with a field that names the counts, a Denominator (blank: unchanged) and perhaps a Description."
        yield declare.layer("LOOKUP", "Lookup of denominators", help, declare.TABLE, optional=True)

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "With percentages", "The areas, with a field for each variable.")
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        return {
            "features": request.source.read_as_text(request.monitor, keep=True),
            "tables": [table.read_as_text(request.monitor) for table in request.sources["TABLES"]],
            "options": request.options(PrepareOptions),
            "counts": request.variables(required=False),
            "area_key": request.field("ID_FIELD"),
            "table_key": request.values["TABLE_KEY"],
            "lookup": next((lookup.read_as_text(request.monitor) for lookup in request.sources["LOOKUP"]), None),
            "codes": request.options(NumberOptions),
        }
