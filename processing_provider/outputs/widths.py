"""Gives fields the width and the decimals that their values need, since formats round or cut to what is declared."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import QgsField
from qgis.PyQt.QtCore import QMetaType

from ..values import floats, is_null

DBASE = (".shp", ".dbf")
DBASE_WIDTH = 254
DBASE_INTEGER_WIDTH = 18
"""A wider field is read back as floating point, which holds 15 digits."""
SIGNIFICANT_DIGITS = 17
"""Enough to give any floating-point number back exactly."""
DBASE_DECIMALS = 15
"""What GDAL gives a field that declares none."""


def _magnitudes(values: list[Any]) -> np.ndarray:
    sizes = np.abs(floats(values))
    return sizes[np.isfinite(sizes) & (sizes > 0)]


def _as_declared(field: QgsField, values: list[Any]) -> bool:
    """Whether the values fit the field's own width and decimals, which few sources enforce."""
    if field.type() == QMetaType.Type.QString:
        return all(is_null(value) or len(str(value)) <= field.length() for value in values)
    sizes, decimals = _magnitudes(values), max(field.precision(), 0)
    narrow = math.log10(sizes.max(initial=1)) < field.length() - decimals - 1
    return narrow and np.array_equal(sizes.round(decimals), sizes)


def _widen_for_small_numbers(field: QgsField, values: list[Any]) -> None:
    sizes = _magnitudes(values)
    small = sizes[sizes < 1]
    if np.array_equal(small.round(DBASE_DECIMALS), small):
        return
    decimals = SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(small.min()))
    if (width := decimals + len(f"{sizes.max():.0f}") + 1) < DBASE_WIDTH:
        field.setLength(width)
        field.setPrecision(decimals)


def fit_width(field: QgsField, read: Callable[[], list[Any]], suffix: str) -> None:
    """Size a copy of an input's field for the values that `read` gives, in a file with this suffix."""
    kind = field.type()
    if kind in (QMetaType.Type.Double, QMetaType.Type.QString) and field.length() > 0:
        if _as_declared(field, read()):
            return
        field.setLength(0)
        field.setPrecision(0)
    if suffix in DBASE and kind == QMetaType.Type.Double:
        _widen_for_small_numbers(field, read())
    elif suffix in DBASE and kind == QMetaType.Type.LongLong and not 0 < field.length() <= DBASE_INTEGER_WIDTH:
        field.setLength(DBASE_INTEGER_WIDTH)
