from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...algorithms.geodemographics.options import SearchOptions
from ...algorithms.tables.numerals import NumberOptions
from .. import parameters as declare
from ..engine.interpreter import data_folder
from ..inputs.reader import Reader
from ..inputs.request import Request
from ..tool import SCORE_FIGURES, Tool
from .classify import areas_and_people


class SearchDesigns(Tool):
    """Classifies one layer in many ways, scores each, and saves the model with the best balance of fit and clustering.

    A Comparison runs each method once. A Grid search tries every combination of the settings that you list, such as
    COHESION=0.6,0.7,0.8;TRANSFORM=Z-scores,Log, and a Random search tries some of them. The other parameters hold for
    every trial, and every trial is scored on the graph that is set here.

    The report plots fit (SED, where lower is better) against the percentage of areas that are clustered, and joins the
    trials that no other beats on both. Trials run on all of this machine's cores, or on a Dask cluster. If a search is
    interrupted, run it again with the same inputs and it carries on where it stopped.
    """

    key, title, section = "searchdesigns", "Compare methods and designs", "Geodemographics"
    job = "jobs.searchdesigns:search_designs"
    records = (SearchOptions, NumberOptions)
    advanced = ("GRAPH", "METHOD", "COHESION")
    order = ("FIELDS", "SEARCH", "SPACE", "CLASSES", "FIELD_PATTERN", "TRIALS", "SCHEDULER", "METHOD", "COHESION")
    figures = SCORE_FIGURES | {"TRIAL_COUNT": "Trials", "RESUMED": "Trials taken from an interrupted run"}
    words = {"BEST": "The chosen trial's settings"}

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from declare.areas()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield declare.sink("OUTPUT", "Trials", "A row for each trial, with its settings and scores.", declare.TABLE)
        yield declare.model_output("The chosen design's model, for 'Apply a model'.")
        yield declare.report()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        return areas_and_people(request, reader, ()) | {
            "options": request.options(SearchOptions),
            "journal_folder": str(data_folder() / "searches"),
            "wanted": request.wanted,
        }
