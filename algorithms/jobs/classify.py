"""The job behind `classify`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from importlib import import_module

from ..geodemographics.classification import Classification
from ..geodemographics.estimator import AreaClassifier
from ..geodemographics.options import ClassifyOptions
from ..graphs.options import Edges
from ..learning.description import profiles_table
from ..runtime.threads import while_importing
from ..tables.data import Features, Result, Table

LIKENESS_LOSS = (
    "It is the error in rebuilding an area's hidden variables from its neighbours, where 1 is the error of their plain "
    "mean."
)


def classify(
    features: Features,
    options: ClassifyOptions = ClassifyOptions(),
    *,
    fields: Sequence[str] | None = None,
    edges: Edges | None = None,
    earlier_model: str | None = None,
) -> Result:
    """Make a geodemographic classification, and give it as the outputs of the tool `classify`.

    This runs an `AreaClassifier`, which is the handier way in from Python unless you want the report.

    Parameters
    ----------
    features : layer
        The areas, from `sg.layer`.
    options : ClassifyOptions
        The number of classes, the method and the rest.
    fields : sequence of str, optional
        The variables. By default they are all the layer's numbers, except its population.
    edges : Edges, optional
        Your own links, such as `sg.with_graph` gives.
    earlier_model : str, optional
        The path of a model whose class numbers, colours and names the new classes are to keep.

    Returns
    -------
    Result
        The tables "OUTPUT" and "PROFILES", the bytes of `files["MODEL"]`, the scores and counts in `figures`, and
        `report()`, which makes the web page.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(5)], numbers={"renters": [10, 12, 11, 60, 62]})
    >>> result = sg.classify(areas, sg.ClassifyOptions.of(classes=2, method="k-means"))
    >>> result.tables["OUTPUT"].columns["class"].tolist(), result.figures["SAME_LINKS"]
    ([1, 1, 1, 2, 2], 0.75)
    """
    classifier = AreaClassifier.from_options(options)
    found = classifier.fit(features, fields=fields, edges=edges, earlier_model=earlier_model).classification_
    result = classification_result(found)

    def report() -> bytes:
        rivals, smoothing = while_importing(
            lambda: import_module("..reports.charts", __package__), lambda: (classifier.rivals_, classifier.smoothing_)
        )
        from ..reports.classification import Findings, client_report

        findings = Findings(
            title=options.title,
            study=found.study,
            tiers=found.tiers,
            method=options.fitting.description,
            misfit=found.columns["misfit"],
            figures=result.figures,
            settings={"FIELDS": ";".join(found.study.fields)} | options.flat(),
            population_field=options.population or "",
            rivals=rivals,
            sed_gap=classifier.sed_gap_,
            smoothing=smoothing,
            curve=classifier.loss_curve_,
            steps=classifier.n_iter_,
            loss_meaning=LIKENESS_LOSS if "Likeness" in options.fitting.description else "",
        )
        return client_report(findings)

    return dataclasses.replace(result, files={"MODEL": classifier.to_bytes()}, report=report)


def classification_result(found: Classification) -> Result:
    """The outputs that `classify` and `applymodel` share. The layer is styled by its second tier, if it has one."""
    found.log_scores()
    shown = found.tiers[:2][-1]
    output = Table(found.by_row(), extends=True, style=shown.legend.style(shown.field))
    tables = {"OUTPUT": output, "PROFILES": profiles_table(found.tiers)}
    return Result(tables, {}, found.figures() | {"CLASS_FIELD": "class"})
