"""Maps a city's street form with a model."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any

import numpy as np

from ..runtime.feedback import log, stage
from ..runtime.limits import give_back
from ..streets.estimator import StreetEncoder
from ..streets.extent import study_outline
from ..streets.maps import StreetMap
from ..streets.measures import TITLES, all_measures
from ..streets.model import StreetModel
from ..streets.options import EmbedOptions
from ..streets.summary import correlations
from ..tables.data import Columns, Features, Figure, Result, Table, numbered, spread

QUICK_STEPS = 150
"""Enough for a model that is trained on one city and used only there."""


def embed_streets(
    features: Features,
    options: EmbedOptions = EmbedOptions(),
    *,
    model: str | None = None,
    study_area: Features | None = None,
    buildings: Features | None = None,
    places: Features | None = None,
    wanted: Collection[str] = ("JUNCTIONS", "OUTPUT"),
    compact: bool = False,
) -> Result:
    """Describe and classify the fabric around every junction and street, as the tool `embedstreets` does.

    Parameters
    ----------
    features : sg.layer
        Street centre lines. A text field `highway`, as in OpenStreetMap, says which lines are streets.
    options : EmbedOptions, optional
        The bundled model to use, any new number of classes, and the other settings.
    model : str, optional
        The path of a model file, to use in place of a bundled one.
    study_area : sg.layer, optional
        Polygons. Streets outside them give context, and get no result.
    buildings, places : sg.layer, optional
        Footprints, whose one number is their height, and points, whose one text field is their category. With either
        and no `model`, a model of the design Tissue is trained on this city, and used.
    wanted : collection of str, optional
        Which of the tables "JUNCTIONS" and "OUTPUT" to make.
    compact : bool, default False
        Whether to save memory, with embeddings in single precision and ``class_name`` as an array of Python's strings.

    Returns
    -------
    Result
        ``tables["OUTPUT"]`` has a row for each line, ``tables["JUNCTIONS"]`` one for each junction, and
        ``tables["BUILDINGS_OUTPUT"]`` one for each footprint. Each has the embeddings ``emb_01``... and ``pool_01``...
        and a ``class``. Tissue adds ``class_name``, the subclass ``class_2``, ``certainty`` and ``unfamiliar``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> steps = range(0, 1201, 100)
    >>> lines = [shapely.LineString([(a, b)[::way] for b in steps]) for a in steps for way in (1, -1)]
    >>> result = sg.embed_streets(sg.layer(lines, "EPSG:3857"))
    >>> str(result.tables["OUTPUT"].columns["class_name"][12])
    'Street grid'
    """
    with stage(0, 0.6):
        mapped = _map(features, options, model, study_area, {"buildings": buildings, "places": places})
    mapped = dataclasses.replace(mapped, compact=compact)
    network, sample, classed = mapped.embedding.network, mapped.embedding.junctions, mapped.classed
    classic: Columns = {}
    if options.metrics:
        with stage(0.6, 0.9):
            studied = mapped.studied
            measured = all_measures(features, network, studied, mapped.model.radius, options.paths)
            classic = spread(measured, studied, len(network))

    tables = {}
    if "JUNCTIONS" in wanted:
        table = dataclasses.replace(network.junction_table(mapped.junctions() | classic), aliases=TITLES)
        tables["JUNCTIONS"] = _styled(table, mapped.model)
    if "OUTPUT" in wanted:
        tables["OUTPUT"] = _styled(Table(mapped.lines(), extends=True), mapped.model)
    if buildings:
        tables["BUILDINGS_OUTPUT"] = _styled(Table(mapped.buildings(), extends=True, source="BUILDINGS"), mapped.model)
    figures: dict[str, Figure] = {"JUNCTION_COUNT": len(network), "EMBEDDED": len(classed), "CLASS_FIELD": "class"}
    if "unfamiliar" in sample.flags:
        figures["UNFAMILIAR"] = unfamiliar = int((sample.flags["unfamiliar"][classed] > 0.5).sum())
        log.info(f"Classed {len(classed):,} junctions. {unfamiliar:,} are in places unlike any that the model learnt.")

    def report() -> bytes:
        from ..reports.streets import embedding_report

        embeddings = numbered("emb", sample.own) | numbered("pool", sample.pooled)  # NaN where there is no class
        taus = correlations(embeddings, {name: np.ma.getdata(values) for name, values in classic.items()})
        settings = {"MODEL": model or ""} | options.flat() | mapped.model.design.flat()
        summary = mapped.summary()
        give_back()
        return embedding_report(network, mapped.model, summary, taus, settings)

    return Result(tables, {}, figures, report)


def _map(
    features: Features, options: EmbedOptions, model: str | None, study_area: Features | None, layers: dict[str, Any]
) -> StreetMap:
    settings = {name.lower(): value for name, value in (options.joining.flat() | options.learning.flat()).items()}
    if any(layers.values()) and not model and options.bundled == "Tissue":
        log.info(
            "Footprints and places are mapped differently in each city, so a model is being trained on this one. Its "
            "classes can't be compared with another city's. To keep such a model, use 'Train a street model'."
        )
        options.warn_if_set(["SCHEDULER"], "a model that is trained in the same run")
        encoder = StreetEncoder(
            steps=QUICK_STEPS, **settings, **({"classes": options.classes} if options.classes else {})
        )
        (mapped,) = encoder.fit(dataclasses.replace(features, numbers={}), **layers).maps_
        return mapped.within(study_outline(features, study_area)) if study_area else mapped
    encoder = StreetEncoder.load(model or options.bundled).set_params(**settings)
    mapped = encoder.embed(features, study_area=study_area, scheduler=options.scheduler, **layers)
    return mapped.with_new_classes(options.classes, options.learning.seed) if options.classes else mapped


def _styled(table: Table, model: StreetModel) -> Table:
    """In the colours of the classes, with the subclasses and the two-way scheme as further styles."""
    legend, *lower = model.classes.legends
    others: dict[str, Any] = {"Subclasses": lower[0].style("class_2")} if lower else {}
    others["Two-way colours"] = model.two_way_style([name for name in table.columns if name.startswith("pool_")])
    return dataclasses.replace(table, style=legend.style(), other_styles=others)
