"""The job of `districts`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from ..graphs.ground import Ground
from ..graphs.places import geometries_of, mended
from ..runtime.feedback import InputError, log
from ..streets.districtoptions import CLASS, CLASS_NAME, DistrictOptions
from ..streets.districts import Samples, draw_districts
from ..streets.linefields import means_along
from ..streets.selection import ROADS, highway_classes, words
from ..streets.summaries import amounts_within, class_shares
from ..streets.surroundings import in_crs_of
from ..tables.arrays import shapes_of
from ..tables.categories import Classes
from ..tables.data import Categories, Columns, Features, Figure, Result, Table
from ..tables.fieldlists import distinct, slug
from ..tables.palettes import class_colours

HECTARE = 10_000
MOST_CLASSES = 200
AMOUNTS = (
    ("classed_count", "Classed points"),
    ("classed_m", "Classed streets (m)"),
    ("classed_m2", "Classed area (m²)"),
)
"""The field, and its alias, that says how much an area holds of points, of lines or of polygons."""


def districts(
    features: Features,
    options: DistrictOptions = DistrictOptions(),
    *,
    network: Features | None = None,
    areas: Features | None = None,
    legend: Mapping[str, tuple[str, str]] | None = None,
) -> Result:
    """Turn classed streets or junctions into districts, or sum them up over areas of your own.

    Each street block takes the class that has most of its frontage. Blocks of one class are dissolved, and a patch
    below the least size joins the class around it.

    Parameters
    ----------
    features : Features
        Streets or junctions, from `layer`, with the text column ``class`` and optionally ``class_name``. Its
        numbers, such as an embedding, are averaged over each district or area.
    options : DistrictOptions, optional
        The least size of a district.
    network : Features, optional
        The street lines whose blocks to use. Classed junctions need it: without it, borders run halfway between
        junctions of different classes.
    areas : Features, optional
        Polygons in any CRS. If they are given, no districts are drawn.
    legend : mapping, optional
        The name and the colour of each class.

    Returns
    -------
    Result
        The table ``OUTPUT`` has a polygon for each district, largest first, with ``district``, ``class``,
        ``class_name``, ``area_ha`` and ``purity``, the percentage of its streets or junctions that have its class.
        Given `areas`, it has a row for each, with ``main_class`` and a percentage ``share_<class>`` for each class.
        Either way it has ``<name>_mean`` for each number. Streets count by their length.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> lines = shapely.linestrings([[(0, 10), (300, 10)], [(0, 20), (100, 20)]])
    >>> streets = sg.layer(lines, "EPSG:27700", text={"class": [1, 2]})
    >>> ward = sg.layer([shapely.box(0, 0, 500, 500)], "EPSG:27700")
    >>> sg.districts(streets, areas=ward).tables["OUTPUT"].columns["share_1"].round().tolist()
    [75.0]
    """
    classed = _Classed.of(features, legend or {})
    return _summarise(classed, areas) if areas else _draw(classed, network, options)


@dataclass(frozen=True)
class _Classed:
    """The features that have a class and a geometry, on a map that is scaled to metres in their middle."""

    features: Features
    ground: Ground
    rows: np.ndarray
    geometries: np.ndarray
    classes: Classes
    names: list[str]
    colours: list[str]

    @classmethod
    def of(cls, features: Features, legend: Mapping[str, tuple[str, str]]) -> _Classed:
        if CLASS not in features.text:
            raise InputError(f"Layer '{features.name}' needs the text column '{CLASS}'.")
        geometries = geometries_of(features)
        dimensions = shapely.get_dimensions(geometries)
        rows = np.flatnonzero((dimensions == dimensions.max()) & (np.array(features.text[CLASS]) != ""))
        classes = Classes.of(features, CLASS, rows)
        if len(classes.names) > MOST_CLASSES:
            raise InputError(
                f"The class field of '{features.name}' has {len(classes.names):,} different values, and the limit is "
                f"{MOST_CLASSES}. Choose the field that holds the classes."
            )
        ground = Ground(features, lambda: geometries[rows], shapely.bounds(geometries[rows]).reshape(-1, 2))
        ground.require_metres("measuring districts")
        scale = ground.scale()
        in_metres = mended(shapely.transform(geometries[rows], lambda xy: ground.unwrap(xy) * scale))
        written = dict(zip(features.text[CLASS], features.text.get(CLASS_NAME, [])))
        entries = [legend.get(code, ("", colour)) for code, colour in zip(classes.names, _colours(classes.names))]
        names = [name or written.get(code, "") for code, (name, _) in zip(classes.names, entries)]
        return cls(features, ground, rows, in_metres, classes, names, [colour for _, colour in entries])

    @property
    def dimension(self) -> int:
        return int(shapely.get_dimensions(self.geometries).max())

    @property
    def codes(self) -> np.ndarray:
        """Each class as its field holds it: a number if they all are."""
        return np.array(self.classes.names, np.int32 if _are_numbers(self.classes.names) else str)

    @property
    def titles(self) -> list[str]:
        return [f"{code}: {name}" if name else code for code, name in zip(self.classes.names, self.names)]

    def style(self, column: str) -> Categories:
        return Categories(column, self.codes.tolist(), self.titles, self.colours)

    def on_map(self, other: Features) -> np.ndarray:
        """Another layer's geometries on the same map."""
        return shapely.transform(in_crs_of(self.ground, other), lambda xy: xy * self.ground.scale())

    def within(self, polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray, Columns]:
        """For each polygon: how much of the features it holds, its share of each class, and its mean of each number."""
        amounts, numbers = amounts_within(polygons, self.geometries), list(self.features.numbers)
        means = means_along(amounts, self.features.matrix(numbers, self.rows))
        shares = class_shares(amounts, self.classes.labels, len(self.names))
        return amounts.sum(axis=1), shares, {f"{name}_mean": column for name, column in zip(numbers, means.T)}


def _are_numbers(codes: list[str]) -> bool:
    return all(code.isdecimal() and len(code) < 4 and code == str(int(code)) for code in codes)


def _colours(codes: list[str]) -> list[str]:
    """A numbered class has the same colour in every layer, whichever other classes are there."""
    if _are_numbers(codes) and "0" not in codes:
        return [class_colours(int(code))[-1] for code in codes]
    return class_colours(len(codes))


def _mean_fields(means: Columns) -> str:
    """The pooled embedding describes a place better than a junction's own does, so it is preferred."""
    return ";".join([name for name in means if "pool_" in name] or means)


def _draw(classed: _Classed, network: Features | None, options: DistrictOptions) -> Result:
    name, ground = classed.features.name, classed.ground
    if classed.dimension == 2:
        raise InputError(f"Layer '{name}' has polygons. Choose classed streets or junctions, or give AREAS.")
    samples = Samples.of(classed.geometries, classed.classes.labels)
    polygons, labels = draw_districts(samples, _block_edges(classed, network), options.least_area * HECTARE)
    if not len(polygons):
        raise InputError(
            f"The features of '{name}' surround no piece of land as large as {options.least_area:g} hectares. "
            "Lower LEAST_AREA, or check the layer's CRS."
        )
    amounts, shares, means = classed.within(polygons)
    columns = {
        "district": np.arange(1, len(polygons) + 1),
        "class": classed.codes[labels],
        "class_name": np.array(classed.names)[labels],
        "area_ha": shapely.area(polygons) / HECTARE,
        "purity": shares[np.arange(len(labels)), labels],
    }
    purity = float(np.nansum(columns["purity"] * amounts) / max(amounts.sum(), 1))
    log.info(f"Drew {len(polygons):,} districts. {purity:.0f}% of what lies in them has its district's class.")
    in_crs = shapely.transform(polygons, lambda xy: xy / ground.scale())
    aliases = {"area_ha": "Area (ha)", "purity": "Per cent in the district's class"}
    table = Table(
        columns | means, geometry="Polygon", shapes=shapes_of(in_crs), style=classed.style("class"), aliases=aliases
    )
    figures: dict[str, Figure] = {"DISTRICT_COUNT": len(polygons), "PURITY": purity, "MEAN_FIELDS": _mean_fields(means)}
    return Result({"OUTPUT": table}, figures=figures)


def _block_edges(classed: _Classed, network: Features | None) -> np.ndarray:
    """The lines that enclose blocks. Paths are left out, since they would cut a park or an estate into scraps."""
    if network is None and classed.dimension == 0:
        log.info("With no street layer in NETWORK, borders run halfway between junctions, and not along streets.")
        return np.empty(0, object)
    lines = classed.on_map(network or classed.features)
    is_line = shapely.get_dimensions(lines) == 1
    if network and not is_line.any():
        raise InputError(f"Layer '{network.name}' has no lines. Choose a layer of street centre lines as NETWORK.")
    kinds = highway_classes(network or classed.features) or [""] * len(lines)
    is_road = is_line & [bool(words(kind) & ROADS) for kind in kinds]
    return lines[is_road if is_road.any() else is_line]


def _summarise(classed: _Classed, areas: Features) -> Result:
    polygons = classed.on_map(areas)
    polygons[shapely.get_dimensions(polygons) != 2] = None
    amounts, shares, means = classed.within(mended(polygons))
    empty = amounts == 0
    if empty.all():
        raise InputError(
            f"No polygon of '{areas.name}' holds any classed feature of '{classed.features.name}'. Check that the two "
            "layers show the same place, and that both have the right CRS."
        )
    if empty.any():
        log.warning(f"{empty.sum():,} of the {len(areas):,} areas hold no classed feature, so they get no result.")
    fields = distinct([f"share_{slug(code)}" for code in classed.classes.names])
    amount_field, amount_alias = AMOUNTS[classed.dimension]
    main = np.ma.masked_array(classed.codes[np.nan_to_num(shares).argmax(axis=1)], empty)
    columns = {"main_class": main, amount_field: amounts} | dict(zip(fields, shares.T)) | means
    aliases = {amount_field: amount_alias} | {
        field: f"Per cent in {title}" for field, title in zip(fields, classed.titles)
    }
    table = Table(columns, extends=True, source="AREAS", style=classed.style("main_class"), aliases=aliases)
    figures: dict[str, Figure] = {
        "EMPTY_AREAS": int(empty.sum()),
        "SHARE_FIELDS": ";".join(fields),
        "MEAN_FIELDS": _mean_fields(means),
    }
    return Result({"OUTPUT": table}, figures=figures)
