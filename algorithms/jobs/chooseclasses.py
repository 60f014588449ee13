"""The job behind `chooseclasses`."""

from __future__ import annotations

from ..geodemographics.choice import reason, try_counts
from ..geodemographics.options import ChooseOptions
from ..graphs.options import Edges
from ..runtime.feedback import log
from ..tables.data import Features, Result, Table


def choose_classes(
    features: Features, options: ChooseOptions = ChooseOptions(), *, edges: Edges | None = None
) -> Result:
    """Classify a layer into each number of classes in a range, and suggest one.

    The suggestion is at a sharp bend of the fit curve, where a class adds 3 times as much as any later one. With no
    such bend, it is the largest stable number whose last class adds at least 5% to the variance explained. Stability is
    the adjusted Rand index between the classes that are found from random halves of the areas.

    Parameters
    ----------
    features : layer
        The areas, from `sg.layer`. All its numbers are the variables.
    options : ChooseOptions
        The range of numbers, and the method.
    edges : Edges, optional
        Your own links, such as `sg.with_graph` gives.

    Returns
    -------
    Result
        `figures["BEST_CLASSES"]` is the suggestion, and `tables["OUTPUT"]` has a row of scores for each number. The
        tables "CLUSTERGRAM" and "FLOWS" hold the dots and the lines of the report's clustergram.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> renters = [10 + 30 * (x // 20) + x % 3 for x in range(60)]
    >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(60)], numbers={"renters": renters})
    >>> sg.choose_classes(areas, sg.ChooseOptions.of(method="k-means", most=5)).figures["BEST_CLASSES"]
    3
    """
    options.fitting.warn_of_unused()
    study, scores, dots, flows = try_counts(features, edges, options)
    log.info(why := reason(scores))

    def report() -> bytes:
        from ..reports.comparison import choice_report

        return choice_report(features.name, scores, why, dots, flows, options.flat())

    tables = {"OUTPUT": Table(scores), "CLUSTERGRAM": Table(dots), "FLOWS": Table(flows)}
    return Result(tables, {}, {"BEST_CLASSES": int(scores["classes"][scores["suggested"]][0])} | study.counts(), report)
