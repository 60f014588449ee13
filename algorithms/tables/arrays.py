"""The way in from Python: Shapely geometries and arrays, with no QGIS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyproj
import shapely

from ..runtime.feedback import InputError
from .data import Features, Shapes
from .fieldlists import require
from .numerals import NumberOptions, apply_codes, screen_numbers


def layer(
    geometries: Sequence[Any],
    crs: Any = None,
    *,
    numbers: Mapping[str, Any] | np.ndarray | None = None,
    text: Mapping[str, Any] | None = None,
    name: str = "layer",
    missing: str = "",
    accept: str = "",
) -> Features:
    """Make a layer, which is what the jobs take, from geometries and columns.

    Parameters
    ----------
    geometries : sequence of shapely.Geometry
        One for each row. A row of a plain table has None.
    crs : optional
        The coordinate reference system, as anything that pyproj reads.
    numbers : mapping or numpy.ndarray, optional
        The numeric fields by name, as a DataFrame gives them. A matrix's columns are called v1, v2 and so on.
    text : mapping, optional
        The text fields by name, such as codes and classes.
    name : str, default "layer"
        What messages and reports call the layer.
    missing : str, optional
        The numbers that stand for no data, such as "-999;99". The US Census Bureau's codes always do.
    accept : str, optional
        Numbers that look like codes for no data, but are real.

    Returns
    -------
    Features
        The layer, with copies of the columns.

    Raises
    ------
    InputError
        If a column has the wrong length, or holds a probable code for no data that isn't in `missing` or `accept`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> points = shapely.points([(0, 0), (1, 0), (0, 1)])
    >>> sg.layer(points, "EPSG:4326", numbers={"rent": [650, -999, 700]}, missing="-999").numbers["rent"]
    array([650.,  nan, 700.])
    """
    codes = NumberOptions(missing=missing, accept=accept)
    if isinstance(numbers, np.ndarray):
        numbers = {f"v{index}": column for index, column in enumerate(numbers.reshape(len(numbers), -1).T, 1)}
    features = Features(
        name,
        shapes_of(shapely.force_2d(np.asarray(geometries, dtype=object))),
        "" if crs is None else pyproj.CRS(crs).to_wkt(),
        {
            str(key): apply_codes(np.array(column, float), codes)
            for key, column in ({} if numbers is None else numbers).items()
        },
        {
            str(key): ["" if value is None or str(value) in ("nan", "<NA>") else str(value) for value in column]
            for key, column in ({} if text is None else text).items()
        },
    )
    columns: dict[str, Any] = {**features.numbers, **features.text}
    for key, column in columns.items():
        if len(column) != len(features):
            raise InputError(f"'{key}' has {len(column):,} values for {len(features):,} geometries.")
    screen_numbers(features.numbers, codes, name)
    return features


def shapes_of(geometries: np.ndarray) -> Shapes:
    return Shapes.pack(shapely.to_wkb(geometries).tolist())


def as_features(data: Any, numbers: Sequence[str] | None = None) -> Features:
    """What an estimator was given, as a layer: a layer stays as it is, and a GeoDataFrame or DataFrame is converted.

    A frame's numeric columns become the layer's numbers, or only those named in `numbers`. The others become text.
    """
    if isinstance(data, Features):
        return data
    if not hasattr(data, "select_dtypes"):
        raise InputError(f"Give a GeoDataFrame, or a layer made by sg.layer, and not a {type(data).__name__}.")
    located = getattr(data, "active_geometry_name", None) is not None
    columns = {str(name): data[name] for name in data if data[name].dtype.name != "geometry"}
    if numbers is None:
        numbers = [str(name) for name in data.select_dtypes(["number", "bool"])]
    chosen = [require(name, list(columns), "layer") for name in numbers]
    return layer(
        data.geometry if located else [None] * len(data),
        data.crs if located else None,
        numbers={name: columns[name].to_numpy(float, na_value=np.nan) for name in chosen},
        text={name: column for name, column in columns.items() if name not in chosen},
    )
