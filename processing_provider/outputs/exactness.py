"""Compares a written layer with what was meant, since GDAL rounds, cuts and drops values without a word."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer, QgsWkbTypes
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, QMetaType, Qt, QTime

from ...algorithms.runtime.feedback import InputError
from ..values import floats, is_null
from .addresses import WORKBOOKS
from .rows import Rows

EXACT_FORMATS = (".gpkg", ".sqlite", ".db", ".fgb")
"""These store every kind of value as it is, so they aren't compared."""
PRECISION = 1e-14
"""Formats that write numbers as text keep 15 digits of a fraction, which is all that it is sure to have."""
WORKBOOK_DIGITS, WORKBOOK_TEXT = 15, 32_767
"""What a spreadsheet keeps of a cell, whatever its file says."""


def _is_blank(value: Any) -> bool:
    return is_null(value) or value != value or (isinstance(value, str) and not value.strip())


def _same_numbers(meant: np.ndarray, found: np.ndarray) -> np.ndarray:
    """A long whole number may be an id, so it must be exact."""
    whole = (meant == np.round(meant)) & (np.abs(meant) * PRECISION >= 1) & (np.abs(meant) < 2.0**63)
    return np.where(whole, meant == found, np.isclose(meant, found, rtol=PRECISION, atol=0, equal_nan=True))


def _same_moment(meant: QDate | QDateTime | QTime, found: Any) -> bool:
    if isinstance(found, str):
        text = re.sub(r"(?<=:\d\d[+-]\d\d)$", ":00", found.replace("/", "-").replace(" ", "T"))
        found = (QTime if isinstance(meant, QTime) else QDateTime).fromString(text, Qt.DateFormat.ISODateWithMs)
    if not isinstance(meant, QDateTime):
        return bool(meant == (found.date() if isinstance(found, QDateTime) else found))
    found = found.startOfDay() if isinstance(found, QDate) else found
    # Many formats have no time zones. Only an offset that the value states can be lost.
    plain = meant.timeSpec() == Qt.TimeSpec.LocalTime or not meant.offsetFromUtc()
    return bool(meant == found or (plain and (meant.date(), meant.time()) == (found.date(), found.time())))


def _same(meant: Any, found: Any) -> bool:
    """Whether `found` says what `meant` does, in whichever type its format gives it back."""
    if _is_blank(meant) or _is_blank(found):
        return _is_blank(meant) and _is_blank(found)
    try:
        if isinstance(meant, bool):
            return str(found).lower() in (("1", "t", "true") if meant else ("0", "f", "false"))
        if isinstance(meant, int):
            return bool(meant == (int(found) if isinstance(found, str) else found))
        if isinstance(meant, float):
            return bool(_same_numbers(np.array(meant), np.array(found, float)))
        if isinstance(meant, (QDate, QDateTime, QTime)):
            return _same_moment(meant, found)
        if isinstance(meant, str):
            return meant.strip().splitlines() == str(found).strip().splitlines()
        if isinstance(found, str):
            found = QByteArray.fromHex(found.encode()) if isinstance(meant, QByteArray) else json.loads(found)
    except (ValueError, TypeError, AttributeError):
        return False
    return bool(meant == found)


def _changed(meant: Sequence[Any], found: Sequence[Any], fractional: bool) -> list[int]:
    if meant == found:
        return []
    if fractional and not any(isinstance(value, str) and not value for value in found):
        return np.flatnonzero(~_same_numbers(floats(meant), floats(found))).tolist()
    return [row for row, pair in enumerate(zip(meant, found)) if not _same(*pair)]


def _too_long_for_a_cell(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) > WORKBOOK_TEXT
    whole = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value) and value.is_integer())
    return whole and abs(value) < 2**63 and len(str(abs(int(value))).rstrip("0")) > WORKBOOK_DIGITS


def _lost_from(meant: QgsGeometry, found: QgsGeometry) -> str:
    if meant.isEmpty() or found.isEmpty():
        return "" if meant.isEmpty() else "geometries"
    for what, has in (("Z values", QgsWkbTypes.hasZ), ("M values", QgsWkbTypes.hasM)):
        if has(meant.wkbType()) and not has(found.wkbType()):
            return what
    return "curves" if meant.constGet().hasCurvedSegments() and not found.constGet().hasCurvedSegments() else ""


def cannot_hold(place: str, what: str) -> InputError:
    return InputError(
        f"The format of {place} can't hold {what}. Write a GeoPackage (.gpkg) instead, or take that out of the input."
    )


def _places(rows: Rows, layer: QgsVectorLayer) -> list[int]:
    """Where each field is in the written layer. Formats put their own fields first, and may respell ours."""
    names, count = layer.fields().names(), rows.fields.count()
    if names[-count:] != rows.fields.names():
        by_name = [layer.fields().lookupField(name) for name in rows.fields.names()]
        if min(by_name) >= 0:
            return by_name
    return list(range(len(names) - count, len(names)))


def check_values(layer: QgsVectorLayer, rows: Rows, suffix: str, place: str) -> None:
    """Raise if `layer`, read back from a file with this suffix, differs from `rows`. Our fractions may be rounded."""
    places, stored = _places(rows, layer), layer.getFeatures()
    fractional = [field.type() == QMetaType.Type.Double for field in rows.fields]
    compared = [index for index in range(len(places)) if index < len(rows.names.kept) or not fractional[index]]
    try:
        for block in rows.blocks():
            read = list(itertools.islice(stored, len(block)))
            meant, found = (list(zip(*map(QgsFeature.attributes, features))) for features in (block, read))
            for index in compared:
                values = meant[index]
                changed = _changed(values, found[places[index]], fractional[index])
                if suffix in WORKBOOKS:
                    changed += [row for row, value in enumerate(values) if _too_long_for_a_cell(value)]
                if changed:
                    raise cannot_hold(place, f"every value of field '{rows.fields.at(index).name()}' exactly")
            for ours, theirs in zip(block, read) if layer.isSpatial() else ():
                if lost := _lost_from(ours.geometry(), theirs.geometry()):
                    raise cannot_hold(place, f"the layer's {lost}")
    finally:
        stored.close()
