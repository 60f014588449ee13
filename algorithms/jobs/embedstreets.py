"""The job behind `embedstreets`."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from functools import cache

import numpy as np
import shapely

from ..graphs.places import geometries_of
from ..learning.device import run_on
from ..learning.kmeans import kmeans
from ..learning.legend import Legend
from ..runtime.feedback import InputError, log, stage
from ..streets.egos import in_blocks
from ..streets.encoder import work_per_junction
from ..streets.extent import near_edge, studied, study_outline
from ..streets.inputs import Inputs
from ..streets.linefields import means_along
from ..streets.measures import TITLES, Form, all_measures, stacked
from ..streets.model import BUNDLED, StreetModel
from ..streets.network import StreetNetwork, build_network
from ..streets.options import EmbedOptions
from ..streets.typology import embed_junctions, line_classes, line_shares, name_classes, nearest_class
from ..tables.data import Columns, Features, Result, Table, class_numbers, numbered, spread

TYPICAL_EGO_SIZE = 40


def embed_streets(
    features: Features,
    options: EmbedOptions = EmbedOptions(),
    *,
    model: str | None = None,
    study_area: Features | None = None,
    wanted: Collection[str] = ("JUNCTIONS", "OUTPUT"),
) -> Result:
    """Embed and classify every junction with the model file at `model`, or else a bundled model."""
    trained = StreetModel.load(model or BUNDLED[options.bundled])
    design = trained.design
    network = build_network(features, design.network, options.joining)
    outline = study_outline(features, study_area) if study_area else None
    centres = studied(network, outline)
    inputs = Inputs.of(network, design.encoder, trained.fields.apply(features, network))
    with stage(0.1, 0.6):
        own, pooled = run_on(
            options.learning.device,
            len(centres) * TYPICAL_EGO_SIZE * work_per_junction(design.encoder),
            lambda device: embed_junctions(network, inputs, centres, trained.encoder(device), design.ego),
        )
    valued = np.flatnonzero(~np.isnan(pooled[:, 0]))
    if not len(valued):
        raise InputError(
            f"No junction of '{features.name}' has {design.ego.least_size} junctions within {design.ego.radius:,.0f} m "
            "by street, so none can be embedded. Check the layer's CRS, and that its lines join (JOIN_CROSSINGS)."
        )
    log.info(f"Embedded {len(valued):,} junctions. {len(centres) - len(valued):,} have too small an ego-graph.")

    columns: Columns = {}
    if options.metrics:
        with stage(0.6, 0.9):
            columns = spread(
                all_measures(features, network, centres, design.ego.radius, options.paths), centres, len(network)
            )

    @cache
    def measures() -> Columns:
        """Those of the junctions that have an embedding."""
        if columns:
            return {name: np.ma.getdata(values)[valued] for name, values in columns.items()}
        form = Form(network)
        return stacked([form.statistics(egos) for _, egos in in_blocks(network, valued, design.ego.radius)])

    if options.classes:
        trained = _with_new_classes(trained, pooled[valued], measures(), options.classes, options.learning.seed)
    labels = nearest_class(pooled, trained.centres)

    pools, tables = numbered("pool", pooled), {}
    if "JUNCTIONS" in wanted:
        edge = spread({"near_edge": near_edge(network, design.ego.radius)[centres]}, centres, len(network))
        table = network.junction_table(numbered("emb", own) | pools | {"class": class_numbers(labels)} | edge | columns)
        tables["JUNCTIONS"] = dataclasses.replace(table, style=trained.two_way_style(list(pools)), aliases=TITLES)
    if "OUTPUT" in wanted:
        tables["OUTPUT"] = _lines(features, network, own, pooled, labels, trained.legend, outline)

    def report() -> bytes:
        from ..reports.streets import embedding_report

        settings = {"MODEL": ", ".join(trained.cities)} | options.flat() | design.flat()
        return embedding_report(network, trained, own, pooled, labels, measures(), options.metrics, settings)

    return Result(tables, {}, {"JUNCTION_COUNT": len(network), "EMBEDDED": len(valued), "CLASS_FIELD": "class"}, report)


def _with_new_classes(
    model: StreetModel, pooled: np.ndarray, measures: Columns, classes: int, seed: int
) -> StreetModel:
    if len(pooled) < classes:
        raise InputError(
            f"Only {len(pooled):,} junctions have an embedding, too few for {classes} classes. Lower CLASSES."
        )
    log.info(f"Fitted {classes} new classes to this layer. They can't be compared with another city's.")
    centres = kmeans(pooled, classes, seed=seed)
    legend = Legend.named(name_classes(measures, nearest_class(pooled, centres), classes))
    return dataclasses.replace(model, centres=centres, legend=legend)


def _lines(
    features: Features,
    network: StreetNetwork,
    own: np.ndarray,
    pooled: np.ndarray,
    labels: np.ndarray,
    legend: Legend,
    outline: shapely.Geometry | None,
) -> Table:
    shares = line_shares(network, len(features))
    if outline is not None:
        shares = shares.multiply(shapely.intersects(outline, geometries_of(features))[:, None]).tocsr()
    columns = numbered("emb", means_along(shares, own)) | numbered("pool", means_along(shares, pooled))
    columns["class"] = class_numbers(line_classes(shares, labels, len(legend)))
    return Table(columns, extends=True, style=legend.style())
