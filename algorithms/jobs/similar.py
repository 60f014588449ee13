"""The job behind `similar`: the features that are most like some examples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ..graphs.overlay import rows_under
from ..graphs.places import Places, geometries_of
from ..learning.lookalikes import GROUPS, Compared, Lookalikes, find_lookalikes
from ..learning.modelfile import outline
from ..learning.similaroptions import SimilarOptions
from ..runtime.feedback import InputError, listed, log, stage
from ..tables.arrays import as_features
from ..tables.data import Categories, Columns, Features, Figure, Grades, Result, Table, spread
from ..tables.fieldlists import EMBEDDING
from ..tables.palettes import SEQUENTIAL
from ..tables.similarity import street_form_fields
from ..tables.units import check_same_units

COLOURS = ["#d7191c", "#253494", "#7fbfd8", "#e6e3d3", "#fdd9a8"]
MARK_METRES = 200
"""How far a point may lie from the feature that it marks as an example."""
LONGEST_TEXT = 250


def _is_streets(features: Features) -> bool:
    return bool(len(features.shapes.wkb)) and (shapely.get_dimensions(geometries_of(features)) == 1).mean() > 0.5


def _example_rows(examples: Any, layer: Features) -> np.ndarray:
    try:
        rows = np.unique(np.arange(len(layer))[slice(None) if examples is None else np.asarray(examples)])
    except IndexError as error:
        raise InputError(
            f"The examples must be row numbers of '{layer.name}', from 0, or True or False for each of its rows."
        ) from error
    if not len(rows):
        raise InputError(f"No feature of '{layer.name}' is an example. Check the selection or the EXPRESSION.")
    return rows


def _twins(features: Features, source: Features, rows: np.ndarray) -> np.ndarray:
    """The features that are the very same as some rows of another layer, in geometry and in values."""
    fields = list(features.numbers)

    def keys(layer: Features, chosen: np.ndarray) -> list[tuple[bytes | None, bytes]]:
        shapes = layer.shapes.unpack()
        return [(shapes[row], values.tobytes()) for row, values in zip(chosen, layer.matrix(fields, chosen))]

    wanted = set(keys(source, rows))
    return np.flatnonzero([key in wanted for key in keys(features, np.arange(len(features)))])


def _own_values(features: Features, source: Features, rows: np.ndarray, fields: Sequence[str]) -> Compared:
    titles = [features.aliases.get(name, name) for name in fields]
    return Compared(fields, titles, features.matrix(fields), source.matrix(fields, rows))


def _by_area_model(
    features: Features, source: Features, rows: np.ndarray, path: str, options: SimilarOptions
) -> Compared:
    from ..geodemographics.estimator import AreaClassifier

    classifier = AreaClassifier.load(path, device=options.learning.device)
    values = classifier.transform(features, same_units=options.same_units)
    others = values if source is features else classifier.transform(source, same_units=options.same_units)
    return Compared((), (), values, others[rows])


def _by_street_model(
    features: Features, source: Features, rows: np.ndarray, path: str | None, options: SimilarOptions
) -> tuple[Compared, Compared]:
    """The lines' embeddings, and the readable measures of the places along them, where the model has those."""
    from ..streets.estimator import StreetEncoder

    encoder = StreetEncoder.load(path or "Tissue").set_params(
        **{k.lower(): v for k, v in options.learning.flat().items()}
    )

    def along_lines(layer: Features) -> Columns:
        found = encoder.embed(layer)
        columns = found.lines()
        form = {name: columns[name] for name in street_form_fields(list(columns))}
        return form | (found.line_measures() if encoder.design == "Tissue" else {})

    ours = along_lines(features)
    theirs, titles = ours if source is features else along_lines(source), encoder.model_.titles

    def compared(names: list[str]) -> Compared:
        values, examples = (np.column_stack([np.ma.filled(each[n], np.nan) for n in names]) for each in (ours, theirs))
        return Compared(names, [titles.get(name, name) for name in names], values, examples[rows])

    form = street_form_fields(list(ours))
    return compared(form), compared([name for name in ours if name in titles and name in theirs] or form)


def _tables(found: Lookalikes) -> dict[str, Table]:
    count, fields, places = len(found.distances), found.variables.fields, range(len(found.best))

    def text(parts: list[str]) -> str:
        return "; ".join(parts).encode()[:LONGEST_TEXT].decode(errors="ignore")

    agrees = [text([fields[i] for i in found.agreeing(place)]) for place in places]
    differs = [
        text([f"{fields[i]} is {'higher' if found.gaps[place, i] > 0 else 'lower'}" for i in found.differing(place)])
        for place in places
    ]
    columns = {
        **spread({"rank": np.arange(1, len(found.order) + 1)}, found.order, count),
        "distance": found.distances,
        "likeness": np.array([*GROUPS, ""])[found.groups],
        "km_away": found.metres / 1000,
        **spread({"agrees": np.array(agrees), "differs": np.array(differs)}, found.best, count),
    }
    shown = [group for group in range(len(GROUPS)) if (found.groups == group).any()]
    names = [GROUPS[group] for group in shown]
    style = Categories("likeness", names, names, [COLOURS[group] for group in shown])
    breaks = np.nanquantile(found.distances, [0.01, 0.05, 0.2, 0.5]).tolist()
    graded: dict[str, Categories | Grades] = {"Distance": Grades(["distance"], [breaks], list(SEQUENTIAL[::-1]))}
    return {"OUTPUT": Table(columns, True, style=style, other_styles=graded), "VARIABLES": Table(found.summary)}


def similar(
    features: Any,
    examples: Any = None,
    options: SimilarOptions = SimilarOptions(),
    *,
    example_layer: Any = None,
    fields: Sequence[str] | None = None,
    model: str | None = None,
    label_field: str | None = None,
) -> Result:
    """Rank the features of a layer by how like they are to some examples.

    A feature's distance is the root of the mean squared difference between its values and the examples', measured in
    standard deviations of the layer that is searched. It is 0 for a perfect match, and about 1.4 between two features
    taken at random. A missing value counts as the difference expected of a random feature.

    Parameters
    ----------
    features : GeoDataFrame or Features
        The layer to search. Street lines with no numbers are compared by their street form.
    examples : array of int or bool, optional
        The examples' row numbers, from 0, or a mask. They are rows of `example_layer` if there is one, and by default
        all of them. Otherwise they are rows of `features`.
    options : SimilarOptions, optional
        How many look-alikes to describe, and which neighbours to leave out.
    example_layer : GeoDataFrame or Features, optional
        Another layer that holds the examples, with the same variables, or another city's whole street network. If it
        has neither, its points or polygons mark the features that are the examples.
    fields : sequence of str, optional
        The numbers to compare by, which by default are all of them. The rest only describe the look-alikes. Fields
        named like ``emb_01`` or ``pool_01`` are an embedding, and share one scale.
    model : str, optional
        A classification or street model's file. Features are then compared by its embedding, which takes in their
        surroundings.
    label_field : str, optional
        A text field that names the features in the report.

    Returns
    -------
    Result
        ``tables["OUTPUT"]`` has each row's ``rank``, from 1, its ``distance``, its ``likeness`` in words, and
        ``km_away`` from the nearest example. The rank is masked for an example and for a row that was left out. The
        best rows also name the variables in which each ``agrees`` and ``differs``. ``tables["VARIABLES"]`` sets the
        look-alikes' mean of each variable beside the examples' and the layer's.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> towns = sg.layer([None] * 4, numbers={"renters": [45, 10, 44, 30], "students": [5, 6, 7, 30]})
    >>> sg.similar(towns, [0]).tables["OUTPUT"].columns["rank"].tolist()
    [None, 2, 1, 3]
    """
    features = as_features(features)
    source = features if example_layer is None else as_features(example_layer)
    if examples is None and example_layer is None:
        raise InputError("Say which features are the examples, by their rows or in an example_layer.")
    rows, places = _example_rows(examples, source), Places.of(features) if len(features.shapes.wkb) else None
    kind = outline(model)["kind"] if model else "" if features.numbers or not _is_streets(features) else "streets"
    if kind == "prediction" or not (kind or features.numbers):
        raise InputError("Choose the variables to compare by, or a classification or street MODEL.")
    if source is not features and not (_is_streets(source) if kind == "streets" else source.numbers):
        rows = rows_under(source, rows, places, MARK_METRES) if places and len(source.shapes.wkb) else rows[:0]
        if not len(rows):
            raise InputError(
                f"Layer '{source.name}' has none of the variables, and lies on no feature of '{features.name}'. Give "
                "it the same fields, or check both layers' CRS."
            )
        log.info(f"The examples are the {len(rows):,} features of '{features.name}' that '{source.name}' lies on.")
        source = features

    everything = list(features.numbers)
    compared = list(fields or everything)
    described = [name for name in everything if not EMBEDDING.fullmatch(name)] or everything
    embedding = bool(kind) or all(map(EMBEDDING.fullmatch, compared))
    if source is not features and not options.same_units:
        check_same_units(features, source, described)
    with stage(0, 0.9):
        if kind == "streets":
            basis, variables = _by_street_model(features, source, rows, model, options)
        else:
            variables = _own_values(features, source, rows, described)
            if model:
                basis = _by_area_model(features, source, rows, model, options)
            else:
                basis = variables if compared == described else _own_values(features, source, rows, compared)

    if blank := [name for name, values in zip(basis.fields, basis.examples.T) if np.isnan(values).all()]:
        log.warning(f"The examples have no value of {listed(blank)}, so features aren't compared by that.")
    own = rows if source is features else _twins(features, source, rows)
    around = places if source is features else Places.of(source) if len(source.shapes.wkb) else None
    positions = around.positions[np.isin(around.rows, rows)] if around and around.ground.known else np.empty((0, 3))
    found = find_lookalikes(basis, variables, own, places, positions, options, embedding=embedding)
    by = "street form" if kind == "streets" else "an embedding" if embedding else "their own values"
    figures: dict[str, Figure] = {
        "EXAMPLE_COUNT": len(rows),
        "RANKED": len(found.order),
        "LEFT_OUT": int((found.groups > 0).sum()) - len(found.order),
        "UNCOMPARED": int((found.groups < 0).sum()),
        "BEST_DISTANCE": float(found.distances[found.best[0]]),
        "MEDIAN_DISTANCE": float(np.median(found.distances[found.order])),
    }
    log.info(f"Ranked {len(found.order):,} features by {by}, against {len(rows):,} of '{source.name}'.")

    def report() -> bytes:
        from ..reports.similar import similar_report

        labels = features.text[label_field] if label_field else []
        settings = {"FIELDS": ";".join(compared), "MODEL": model} | options.flat()
        return similar_report(features.name, source.name, by, found, places, COLOURS, labels, figures, settings)

    return Result(_tables(found), {}, figures, report)
