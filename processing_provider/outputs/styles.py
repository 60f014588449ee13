"""Turns a result's style into a QGIS renderer."""

from __future__ import annotations

import itertools
import re

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ...algorithms.tables.data import Categories, Grades
from ...algorithms.tables.palettes import NO_VALUE
from ..text import tr

STYLE_NAME = re.compile(r"Spatial GNN( \d+)?(: .*)?")
"""What `store_style` calls a style. Any other is the user's own."""


def _symbol(layer: QgsVectorLayer, colour: str) -> QgsSymbol:
    symbol = QgsSymbol.defaultSymbol(layer.geometryType())
    symbol.setColor(QColor(colour))
    many = layer.featureCount() > 2000
    if layer.geometryType() == Qgis.GeometryType.Line:
        symbol.setWidth(0.3 if many else 0.5)
        return symbol
    # Among thousands of small features, outlines would hide the colours.
    symbol.symbolLayer(0).setStrokeColor(QColor(colour if many else "white"))
    symbol.symbolLayer(0).setStrokeWidth(0 if many else 0.1)
    if layer.geometryType() == Qgis.GeometryType.Point:
        symbol.setSize(1.2 if many else 2.2)
    return symbol


def _cells(style: Grades, names: dict[str, str]) -> tuple[str, list[str]]:
    """An expression that numbers the cell that a feature's values fall in, from 0, and a label for each cell."""
    expression, labels = "0", []
    for column, breaks in zip(style.columns, style.breaks):
        field = QgsExpression.quotedColumnRef(names[column])
        above = " + ".join(f"({field} > {limit!r})" for limit in breaks)
        expression = f"({expression}) * {len(breaks) + 1} + {above}"
        between = [f"{low:.3g} to {high:.3g}" for low, high in zip(breaks, breaks[1:])]
        spans = [f"≤ {breaks[0]:.3g}", *between, f"> {breaks[-1]:.3g}"]
        labels.append([f"{column} {span}" for span in spans])
    return expression, style.labels or [", ".join(cell) for cell in itertools.product(*labels)]


def store_style(layer: QgsVectorLayer, alternative: str = "") -> None:
    """Keep a layer's style in its GeoPackage: as the one that it next opens with, or as an `alternative` to that."""
    save = getattr(layer, "saveStyleToDatabaseV2", None) or layer.saveStyleToDatabase  # renamed in QGIS 3.44
    earlier = layer.listStylesInDatabase()[0]
    # A new name each time, since QGIS would stop to ask before it replaced a style.
    name = f"Spatial GNN {earlier + 1}" if earlier > 0 else "Spatial GNN"
    save(f"{name}: {alternative}" if alternative else name, "", not alternative, "")


def apply_style(layer: QgsVectorLayer, style: Categories | Grades, names: dict[str, str]) -> None:
    """Style `layer`, where `names` gives the field that each of the result's columns became."""
    if not layer.isSpatial():
        return
    if isinstance(style, Categories):
        attribute, values, labels = names[style.column], list(style.values), style.labels
    else:
        attribute, labels = _cells(style, names)
        values = list(range(len(labels)))
    categories = [
        QgsRendererCategory(value, _symbol(layer, colour), label)
        for value, colour, label in zip(values, style.colours, labels)
    ]
    categories.append(QgsRendererCategory(None, _symbol(layer, NO_VALUE), tr("No value")))
    layer.setRenderer(QgsCategorizedSymbolRenderer(attribute, categories))
    layer.triggerRepaint()
